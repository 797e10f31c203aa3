package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"slurmx/internal/fault"
	"slurmx/internal/probe"
	"slurmx/internal/text"
)

// checkOfCall names the check that a call into the driver serves. The others serve them all.
func checkOfCall(call string) fault.ID {
	for _, use := range []struct {
		part  string
		check fault.ID
	}{
		{probe.CounterCalls, fault.GPUNVLinkErrors}, {"MaxPcieLinkGeneration", fault.GPUPCIeErrors},
		{"TotalEccErrors", fault.GPUECC}, {"FieldValues", fault.GPURecovery},
		{"RemappedRows", fault.GPURemap}, {"RetiredPages", fault.GPURemap}, {"SramEcc", fault.GPURemap},
		{"NvLinkState", fault.GPUNVLink}, {"FabricInfo", fault.GPUFabric}, {"PcieLinkWidth", fault.GPUPCIe},
		{"CurrentClocks", fault.GPUSlowdown}, {"Temperature", fault.GPUTemperature}, {"PersistenceMode", fault.GPUPersistence},
		{"MemoryInfo", fault.GPULeftover}, {"NumaNodeId", fault.GPULeftover}, {"RunningProcesses", fault.GPULeftover},
	} {
		if strings.Contains(call, use.part) {
			return use.check
		}
	}
	return fault.GPUDriver
}

// noteUnread tells of calls that failed, unless their check is turned off.
func (s *run) noteUnread(g probe.GPU) {
	var evidence []string
	var missed []fault.ID
	for _, failure := range g.Unread {
		id := checkOfCall(failure)
		if s.wants(id) {
			evidence = append(evidence, fmt.Sprintf("%s was not checked: nvmlDeviceGet%s", id, failure))
		}
		if s.canFail(id) {
			missed = append(missed, id)
		}
	}
	failsForIt := g.Lost || (s.aloneMute(g) && s.wants(fault.GPUUnresponsive))
	if len(evidence) == 0 || failsForIt {
		return
	}
	if g.Mute {
		s.add(gpuSubject(g), fault.GPUDriver.Unknown(gpuName(g)+" could not be read", evidence...))
		return
	}
	r := s.add(gpuSubject(g), fault.GPUDriver.Unknown(gpuName(g)+" could be read only in part", evidence...))
	r.partial, r.missed = true, missed
}

// canFail reports whether one of the GPU checks could drain this node.
func (n Node) canFail(id fault.ID) bool {
	if level := n.Config.Checks.Level(id); level != "" {
		return level == fault.Fail
	}
	onlyWarns := id == fault.GPUPersistence || (id == fault.GPUTemperature && n.Config.GPU.MaxTemperature == 0)
	return !onlyWarns
}

// noteSlowStart tells of a driver that takes longer to start than a prolog waits.
func (s *run) noteSlowStart() {
	var took time.Duration
	for _, g := range s.GPUs.Read {
		took = max(took, g.Opened)
	}
	if limit := s.Config.Checks.Timeout.Duration; took > limit {
		const why = "the NVIDIA driver takes %s to start and a prolog waits %s, so jobs start on unchecked GPUs"
		s.unknown("prolog", fmt.Sprintf(why, text.Duration(took), text.Duration(limit)))
	}
}

// aloneMute reports whether a GPU answers nothing while another does. If none answers, the cause may be a container or the library.
func (s *run) aloneMute(g probe.GPU) bool {
	answers := func(other probe.GPU) bool { return !other.Lost && !other.Mute && other.Slowdown != nil }
	return g.Mute && !s.GPUs.InJob && slices.ContainsFunc(s.GPUs.Read, answers)
}

var gpuUnresponsiveCheck = check{
	judge: gpuUnresponsive,
	finds: []Rule{{
		ID:    fault.GPUUnresponsive,
		Fails: "one GPU gives errors for its temperature, clocks and memory, twice in 0.3 s, while another GPU answers",
	}},
}

func gpuUnresponsive(s *run) {
	s.eachGPU("no GPU answers only with errors", func(g probe.GPU) bool {
		if s.aloneMute(g) {
			s.add(gpuSubject(g), fault.GPUUnresponsive.Fail(gpuName(g)+" answers every call with an error", g.Unread...))
			return true
		}
		return !g.Mute
	})
}

var gpuPersistenceCheck = check{
	gather: gatherPersistence,
	judge:  gpuPersistence,
	finds: []Rule{{
		ID:    fault.GPUPersistence,
		Warns: "persistence mode is off, or the driver is slow to start and nvidia-persistenced is not running",
	}},
}

const persistenceProcess = "nvidia-persiste"

func gatherPersistence(g *gathering) {
	g.afterwards(func() {
		if g.Waiting() {
			g.findProcess(persistenceProcess)
		}
	})
}

func gpuPersistence(s *run) {
	off := func(g probe.GPU) bool { return g.Persists != nil && !*g.Persists }
	slow, known := s.Waiting() && len(s.GPUs.Read) == 0, s.memory.GPUs
	noSignOfIt := len(known.Read) == 0 && s.PIDs[persistenceProcess] == 0
	switch {
	case slices.ContainsFunc(s.GPUs.Read, off):
		s.add("", fault.GPUPersistence.Warn("persistence mode is off"))
	case slow && known.persistenceIs(false):
		s.add("", fault.GPUPersistence.Warn("persistence mode is off, and the driver did not start in time"))
	case slow && noSignOfIt:
		// Only a guess, so a site that drains for this fault does not drain for it.
		s.add("", fault.GPUPersistence.Warn("the driver did not start in time, and persistence mode may be off")).Past = true
	default:
		s.eachGPU("persistence mode is on", func(g probe.GPU) bool { return g.Persists != nil })
	}
}
