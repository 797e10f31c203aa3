//go:build cgo

package nvidia

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"slurmx/internal/probe"
)

// A quick reading only looks for a change since the last full one. So no failure rests on the cheaper calls that it makes:
// a GPU on which they disagree with the full ones is read in full each time, and a change that they miss waits for the periodic check.

// readQuickly returns the known reading, brought up to date. It returns false if the GPU has changed, or a call has failed.
func (req request) readQuickly(opened *gpu, known probe.GPU) (*probe.GPU, bool) {
	g := opened.fresh()
	if known.PCI == "" || !g.sameState(known) {
		return nil, false
	}
	g.GPU = known
	g.Quick = true
	g.readSlowdown()
	if req.quick.Temperature {
		g.readTemperature()
	}
	if req.quick.Persistence {
		g.readPersistence()
	}
	if req.wants(probe.WithProcesses) {
		req.glanceAtUse(g)
	}
	return &g.GPU, g.untroubled() && equal(g.Recovery, known.Recovery)
}

// glanceAtUse spares a GPU that is idle, or another job's, the lists of processes, each of which locks all GPUs.
func (req request) glanceAtUse(g *gpu) {
	g.readMemory()
	switch {
	case g.UsedMB != nil && *g.UsedMB <= req.quick.IdleMB:
	case slices.Contains(req.quick.Given, g.Index):
		g.readMIG()
		g.readProcesses()
	default:
		g.Unlisted = true
	}
}

func (g *gpu) untroubled() bool { return !g.Lost && len(g.Unread) == 0 }

// sameState reads what can fail from one moment to the next, as far as the GPU is known to offer it.
func (g *gpu) sameState(known probe.GPU) bool {
	values, _ := g.readFields(append(ofLinks(nvml.FI_DEV_NVLINK_GET_STATE, known.Links),
		field{id: nvml.FI_DEV_GET_GPU_RECOVERY_ACTION},
		field{id: nvml.FI_DEV_ECC_DBE_VOL_TOTAL},
		field{id: nvml.FI_DEV_REMAPPED_PENDING},
		field{id: nvml.FI_DEV_REMAPPED_FAILURE},
	))
	if g.Recovery == nil {
		g.Recovery = values.number(nvml.FI_DEV_GET_GPU_RECOVERY_ACTION)
	}
	if known.ECC != nil {
		g.glanceAtECC(values)
	}
	if known.Remap != nil {
		g.glanceAtRemap(values)
	}
	if known.Links > 0 {
		g.glanceAtLinks(values, known.Links)
	}
	if known.Fabric != nil {
		g.readFabric()
	}
	if known.Width != nil {
		g.glanceAtWidth(known)
	}
	sameMemory := equal(g.ECC, known.ECC) && equal(g.Remap, known.Remap)
	sameLinks := g.LinksUp == known.LinksUp && equal(g.Fabric, known.Fabric) && equal(g.Width, known.Width)
	unchanged := equal(g.Recovery, known.Recovery) && sameMemory && sameLinks
	return g.untroubled() && unchanged
}

func equal[T comparable](a, b *T) bool {
	if a == nil || b == nil {
		return a == b
	}
	return *a == *b
}

// Each glance makes the full call if this GPU or driver lacks the cheap way.

func (g *gpu) glanceAtECC(values fieldValues) {
	g.ECC = values.number(nvml.FI_DEV_ECC_DBE_VOL_TOTAL)
	if g.ECC == nil {
		g.readECC()
	}
}

func (g *gpu) glanceAtRemap(values fieldValues) {
	pending, failed := values.number(nvml.FI_DEV_REMAPPED_PENDING), values.number(nvml.FI_DEV_REMAPPED_FAILURE)
	if pending == nil || failed == nil {
		g.readRemap()
		return
	}
	g.Remap = &probe.Remap{Pending: *pending != 0, Failed: *failed != 0}
}

func (g *gpu) glanceAtLinks(values fieldValues, links int) {
	up := 0
	for _, link := range ofLinks(nvml.FI_DEV_NVLINK_GET_STATE, links) {
		state, found := values[link]
		if !found {
			g.readLinks()
			return
		}
		if state == nvml.NVLINK_STATE_ACTIVE || state == nvml.NVLINK_STATE_SLEEP {
			up++
		}
	}
	g.LinksUp = up
}

// glanceAtWidth asks the kernel, which reads the link's status without the driver.
func (g *gpu) glanceAtWidth(known probe.GPU) {
	lanes, _ := os.ReadFile("/sys/bus/pci/devices/" + known.PCI + ".0/current_link_width")
	if strings.TrimSpace(string(lanes)) == strconv.Itoa(*known.Width) {
		g.Width = known.Width
		return
	}
	g.readWidth()
}

// timeProlog makes the calls that a prolog would make on this GPU, if it were idle.
func (g *gpu) timeProlog() probe.Spent {
	again := &gpu{GPU: probe.GPU{Index: g.Index}, device: g.device, spent: map[string]probe.Spent{}}
	prolog := request{extras: []string{probe.WithProcesses}}
	if _, same := prolog.readQuickly(again, g.GPU); !same {
		again.readHealth()
		again.readUse()
	}
	total := g.spent["HandleByIndex"]
	for _, spent := range again.spent {
		total = total.Plus(spent)
	}
	return total
}
