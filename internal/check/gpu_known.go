package check

import (
	"encoding/json"
	"slices"
	"time"

	"slurmx/internal/fault"
	"slurmx/internal/probe"
)

// KnownGPUs is the last full reading of the GPUs. A prolog then only has to see that nothing has changed.
type KnownGPUs struct {
	At   time.Duration `json:"at,omitempty"`   // since boot; 0 if the reading is in doubt
	Read []probe.GPU   `json:"read,omitempty"` // by index; one that could not be read in full has no address
}

const (
	// knownFor is two periods of Slurm's usual HealthCheckInterval.
	knownFor = 10 * time.Minute
	// idleMB is more than an idle GPU shows as in use, and far less than a CUDA context takes.
	idleMB = 16
	// maxColdStart leaves the periodic check time to finish before slurmd kills it, at 60 s.
	maxColdStart = 30 * time.Second
	// InspectColdStart is less, since a person waits for doctor, and a replace for its evidence.
	InspectColdStart = 20 * time.Second
)

func (k KnownGPUs) fresh(uptime time.Duration) bool { return k.At > 0 && uptime-k.At < knownFor }

func (k KnownGPUs) persistenceIs(on bool) bool {
	return slices.ContainsFunc(k.Read, func(g probe.GPU) bool { return g.Persists != nil && *g.Persists == on })
}

// gpuTask asks for what this stage needs of the GPUs.
func (g *gathering) gpuTask() probe.Task {
	task := probe.Task{Kind: probe.ReadGPUs, Key: gpuKey}
	ask := func(needed bool, extra string) {
		if needed {
			task.Args = append(task.Args, extra)
		}
	}
	samplesJobs, occupied := g.samplesJobs(g.memory), len(g.memory.Occupied) > 0
	inUse := samplesJobs || occupied || len(g.Job.GPUs) > 0
	ask(inUse || g.Stage == Epilog, probe.WithProcesses)
	ask(samplesJobs, probe.WithLoad)
	ask(g.periodic() && g.wants(fault.GPUNVLinkErrors, fault.GPUPCIeErrors), probe.WithCounters)
	ask(g.Stage == Inspect, probe.WithCost)
	if g.Stage == Prolog && !occupied && g.memory.GPUs.fresh(g.readUptime()) {
		quick, _ := json.Marshal(g.quick())
		task.Args = append(task.Args, probe.WithQuick+string(quick))
	}
	return task
}

func (g *gathering) quick() probe.Quick {
	known := g.memory.GPUs.Read
	fails := func(id fault.ID) bool { return g.Config.Checks.Level(id) == fault.Fail }
	quick := probe.Quick{
		Known:       known,
		IdleMB:      min(idleMB, int(g.Config.GPU.LeftoverMB)),
		Temperature: g.Config.GPU.MaxTemperature > 0 || fails(fault.GPUTemperature),
		Persistence: fails(fault.GPUPersistence),
	}
	earlier := Readings{Slurm: g.memory.Slurm, GPUs: GPUs{Driver: probe.Driver{Count: len(known)}, Read: known}}
	for _, gpu := range known {
		if earlier.given(g.Job.GPUs, gpu) || earlier.slurmNumber(gpu) < 0 {
			quick.Given = append(quick.Given, gpu.Index)
		}
	}
	return quick
}

// missedProcesses reports whether a quick reading passed over one of the job's GPUs, as it does if gres.conf has just changed.
func (n Node) missedProcesses(r *Readings) bool {
	return slices.ContainsFunc(r.GPUs.Read, func(g probe.GPU) bool { return g.Unlisted && r.given(n.Job.GPUs, g) })
}

// gpuTimeout is longer where no job waits, since without persistence mode the driver starts anew for each program.
func (g *gathering) gpuTimeout() time.Duration {
	startsAtOnce := g.memory.GPUs.fresh(g.readUptime()) && g.memory.GPUs.persistenceIs(true)
	jobWaits := g.Stage == Prolog || g.Stage == Epilog || g.Urgent
	if startsAtOnce || jobWaits {
		return g.Probe.Timeout
	}
	coldStart := maxColdStart
	if g.Stage == Inspect {
		coldStart = InspectColdStart
	}
	return max(g.Probe.Timeout, min(coldStart, g.Config.Checks.HungAfter.Duration/2))
}

// learn keeps the GPUs that were read in full.
func (k *KnownGPUs) learn(r *Readings) {
	gpus := r.GPUs
	whole := gpus.Driver.State == probe.DriverUp && len(gpus.Read) == gpus.Driver.Count
	if !whole || gpus.InJob {
		k.At = 0
		return
	}
	if !slices.ContainsFunc(gpus.Read, func(g probe.GPU) bool { return g.Quick }) {
		k.At = r.Uptime
	}
	before := k.Read
	k.Read = make([]probe.GPU, len(gpus.Read))
	for i, g := range gpus.Read {
		k.Read[i] = steady(g)
		if g.Quick && len(before) == len(gpus.Read) { // another hook may have read it in full meanwhile
			k.Read[i] = before[i]
		}
	}
}

// steady returns the part of a reading that holds until the GPU changes.
func steady(g probe.GPU) probe.GPU {
	if g.Lost || len(g.Unread) > 0 {
		return probe.GPU{Index: g.Index}
	}
	return probe.GPU{
		Index: g.Index, Minor: g.Minor, PCI: g.PCI, Name: g.Name, MIG: g.MIG, SlowAt: g.SlowAt, Persists: g.Persists,
		ECC: g.ECC, Remap: g.Remap, WornSRAM: g.WornSRAM, Recovery: g.Recovery,
		Links: g.Links, LinksUp: g.LinksUp, Fabric: g.Fabric, Width: g.Width,
	}
}
