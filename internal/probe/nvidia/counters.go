//go:build cgo

package nvidia

import (
	"math"
	"os"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"slurmx/internal/probe"
)

// A GPU answers either the first three or the last two.
var nvLinkCounters = []struct {
	id   uint32
	name string
}{
	{nvml.FI_DEV_NVLINK_ERROR_DL_REPLAY, probe.NVLinkReplays},
	{nvml.FI_DEV_NVLINK_ERROR_DL_RECOVERY, probe.NVLinkRecoveries},
	{nvml.FI_DEV_NVLINK_ERROR_DL_CRC, probe.NVLinkCRCErrors},
	{nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS, probe.NVLinkGoodRecoveries},
	{nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS, probe.NVLinkFailedRecoveries},
}

// countErrors reads error counters, and says why if one fails. That is kept out of Unread, since the GPU's state is still known.
func (g *gpu) countErrors(wanted []field) (values fieldValues, failure string) {
	aside := g.fresh()
	aside.spent = map[string]probe.Spent{}
	values, errs := aside.readFields(wanted)
	g.spent[probe.CounterCalls] = g.spent[probe.CounterCalls].Plus(aside.spent["FieldValues"])
	for _, ret := range errs {
		refusedToUser := ret == nvml.ERROR_NO_PERMISSION && os.Geteuid() != 0
		if !notOffered(ret) && !refusedToUser {
			return values, ret.Error()
		}
	}
	return values, ""
}

func (g *gpu) readPCIeCounter() {
	replays := field{id: nvml.FI_DEV_PCIE_REPLAY_COUNTER}
	values, failure := g.countErrors([]field{replays})
	g.PCIeUncounted = failure
	if total, found := values[replays]; found {
		g.Counts = append(g.Counts, probe.LinkCount{Counter: probe.PCIeReplays, Total: total})
		g.Generation = get(g.fresh(), "MaxPcieLinkGeneration", g.device.GetMaxPcieLinkGeneration)
	}
}

func (g *gpu) readNVLinkCounters() {
	if g.Links <= 0 {
		return
	}
	wanted := ofLinks(nvml.FI_DEV_NVLINK_COUNT_EFFECTIVE_BER, g.Links)
	for _, counter := range nvLinkCounters {
		wanted = append(wanted, ofLinks(counter.id, g.Links)...)
	}
	values, failure := g.countErrors(wanted)
	g.NVLinksUncounted = failure
	for _, counter := range nvLinkCounters {
		for _, f := range ofLinks(counter.id, g.Links) {
			if total, found := values[f]; found {
				g.Counts = append(g.Counts, probe.LinkCount{Counter: counter.name, Link: int(f.link), Total: total})
			}
		}
	}
	for _, f := range ofLinks(nvml.FI_DEV_NVLINK_COUNT_EFFECTIVE_BER, g.Links) {
		packed, found := values[f]
		if !found {
			continue
		}
		if rate := bitErrorRate(packed); g.BitErrorRate == nil || rate > *g.BitErrorRate {
			g.BitErrorRate = &rate
		}
	}
}

// bitErrorRate unpacks a mantissa and a negative power of ten. No error at all comes as 15e-255.
func bitErrorRate(packed uint64) float64 {
	mantissa := packed >> nvml.NVLINK_BER_MANTISSA_SHIFT & nvml.NVLINK_BER_MANTISSA_WIDTH
	exponent := packed >> nvml.NVLINK_BER_EXP_SHIFT & nvml.NVLINK_BER_EXP_WIDTH
	if exponent == nvml.NVLINK_BER_EXP_WIDTH {
		return 0
	}
	return float64(mantissa) / math.Pow10(int(exponent))
}
