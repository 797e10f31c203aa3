package check

import (
	"fmt"
	"math"
	"slices"

	"slurmx/internal/fault"
	"slurmx/internal/probe"
)

var nvLinkErrorsCheck = check{
	judge: nvLinkErrors,
	finds: []Rule{{
		ID:    fault.GPUNVLinkErrors,
		Fails: "one NVLink's replays or recoveries have grown in over 15 of the last 30 minutes",
		Warns: "an NVLink's [errors grow](#links-that-degrade), or its bit error rate is above 1e-9",
	}},
}

const maxBitErrorRate = 1e-9

func nvLinkErrors(s *run) {
	s.judgeErrors(fault.GPUNVLinkErrors)
	for _, g := range s.GPUs.Read {
		named := slices.ContainsFunc(s.results[s.first:], func(r Result) bool { return r.Subject == g.PCI })
		if g.BitErrorRate != nil && *g.BitErrorRate > maxBitErrorRate && !named {
			summary := fmt.Sprintf("an NVLink of %s has a bit error rate of %.0e", gpuName(g), *g.BitErrorRate)
			f := fault.GPUNVLinkErrors.Warn(summary).Next("On {node}, find the link:  nvidia-smi nvlink -e")
			f.Remedy = fault.None
			s.add(g.PCI, f).Past = true // a prolog does not read it, and would clear a failure
		}
	}
	for _, g := range s.GPUs.Read {
		s.noteUncounted(g, "NVLink", g.NVLinksUncounted)
	}
	s.passErrors("no NVLink's errors are growing")
}

var gpuPCIeErrorsCheck = check{
	judge: gpuPCIeErrors,
	finds: []Rule{{
		ID:    fault.GPUPCIeErrors,
		Warns: "a GPU's [PCIe replays grow](#links-that-degrade) faster than the standard allows",
	}},
}

func gpuPCIeErrors(s *run) {
	s.judgeErrors(fault.GPUPCIeErrors)
	for _, g := range s.GPUs.Read {
		s.noteUncounted(g, "PCIe", g.PCIeUncounted)
	}
	s.passErrors("no GPU's PCIe replays are growing")
}

// noteUncounted tells of counters that gave an error. For a mute GPU another check already does.
func (s *run) noteUncounted(g probe.GPU, link, why string) {
	if why != "" {
		s.unknown(g.PCI, fmt.Sprintf("the %s error counters of %s could not be read: %s", link, gpuName(g), why)).Echo = g.Mute
	}
}

func linkOf(g probe.GPU) Link {
	link := Link{Device: g.PCI, Name: gpuName(g)}
	for _, c := range g.Counts {
		count := Count{Counter: c.Counter, Lane: c.Link, Total: c.Total}
		if c.Counter == probe.PCIeReplays && g.Generation != nil {
			count.limit = replayLimit(*g.Generation, width(g))
		}
		link.Counts = append(link.Counts, count)
	}
	return link
}

// replayLimit is a minute's bit errors at the rate that PCIe allows, one in 1e12.
func replayLimit(generation, lanes int) uint64 {
	gigatransfers := []float64{2.5, 5, 8, 16, 32, 64}
	perSecond := gigatransfers[min(max(generation, 1), len(gigatransfers))-1] * 1e9 * float64(lanes)
	return uint64(math.Ceil(perSecond * 60 / 1e12))
}
