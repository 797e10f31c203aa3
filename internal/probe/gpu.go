package probe

import "time"

// The Args of ReadGPUs. A probe of an earlier release passes over those that it does not know.
const (
	WithProcesses = "processes"
	WithLoad      = "load"
	WithCounters  = "counters"
	WithCost      = "cost"
	WithQuick     = "quick=" // then a Quick, as JSON
)

// Quick asks for few calls into the driver. A GPU that is as it was known gets no more, and any other is read in full.
type Quick struct {
	Known []GPU
	Given []int // the indexes of the job's GPUs, whose processes are listed if more than IdleMB is in use

	IdleMB                   int
	Temperature, Persistence bool // read these anew too
}

// DriverState is what came of starting NVML.
type DriverState string

// The states.
const (
	DriverUp        DriverState = "up"
	DriverNoLibrary DriverState = "no library"
	DriverNotLoaded DriverState = "not loaded"
	DriverMismatch  DriverState = "mismatch"
	DriverLostGPU   DriverState = "lost"
)

// Driver comes before the GPUs.
type Driver struct {
	State DriverState
	Count int
	Took  time.Duration `json:",omitempty"` // to start NVML
}

// GPU is one GPU's state. A nil field is one that the GPU or the driver does not offer, or that is in Unread.
type GPU struct {
	Index     int
	Minor     *int   `json:",omitempty"`
	PCI       string // as in an Xid line: "0000:53:00"
	Name      string
	Lost      bool     `json:",omitempty"`
	Unread    []string `json:",omitempty"` // calls that failed, as "Name: why"
	Mute      bool     `json:",omitempty"` // every question about its state gets an error
	MIG       bool     `json:",omitempty"`
	ECC       *int     `json:",omitempty"` // uncorrected errors since the last reset
	Remap     *Remap   `json:",omitempty"`
	WornSRAM  bool     `json:",omitempty"` // its errors have passed NVIDIA's limit for a return
	Recovery  *int     `json:",omitempty"`
	Links     int      // NVLinks that exist, or -1 if they could not be read
	LinksUp   int
	Fabric    *Fabric   `json:",omitempty"`
	Width     *int      `json:",omitempty"`
	Slowdown  *int      `json:",omitempty"` // the hardware's reasons that held through several samples
	Celsius   *int      `json:",omitempty"`
	SlowAt    *int      `json:",omitempty"`
	Persists  *bool     `json:",omitempty"`
	UsedMB    *int      `json:",omitempty"`
	NUMA      *bool     `json:",omitempty"` // the kernel manages its memory, as on a Grace chip
	Processes []Process `json:",omitempty"`
	Load      *Load     `json:",omitempty"`

	Quick    bool `json:",omitempty"` // it is as it was known, so what seldom changes was not read again
	Unlisted bool `json:",omitempty"` // its memory is in use, and its processes were not listed

	Counts       []LinkCount `json:",omitempty"`
	BitErrorRate *float64    `json:",omitempty"` // of its worst NVLink, after correction
	Generation   *int        `json:",omitempty"` // the newest PCIe that both it and its slot have

	PCIeUncounted    string `json:",omitempty"` // why its PCIe error counter could not be read
	NVLinksUncounted string `json:",omitempty"` // the same for those of its NVLinks

	Opened time.Duration `json:",omitempty"` // how long the driver took to start and to offer this GPU
	Cost   *Cost         `json:",omitempty"`
}

// Load is how hard a GPU works, in percent.
type Load struct {
	Busy       int // of the time, with a kernel running
	MemoryBusy int // of the time, with its memory being read or written
	Power      int // of its limit, or -1 if it does not say

	Watts, Joules float64 // now, and since the driver was loaded; 0 if it does not say
}

// The bits of GPU.Slowdown.
const (
	SlowHardware = 0x08
	SlowThermal  = 0x40
	SlowBrake    = 0x80
)

// Remap is the state of row remapping or, on older GPUs, page retirement.
type Remap struct {
	Pending, Failed bool
	RetiredPages    int
}

// Fabric is a GPU's place in the NVLink fabric.
type Fabric struct {
	Joined bool
	Error  string `json:",omitempty"`
	Health uint32
}

// LinkCount is an error counter of a GPU's PCIe link, or of one of its NVLinks.
type LinkCount struct {
	Counter string
	Link    int
	Total   uint64 `json:",omitempty"`
}

// The counters. They are labels of a metric too.
const (
	PCIeReplays = "pcie_replays"
	// Up to Hopper.
	NVLinkReplays    = "nvlink_replays"
	NVLinkRecoveries = "nvlink_recoveries"
	NVLinkCRCErrors  = "nvlink_crc_errors"
	// From Blackwell.
	NVLinkGoodRecoveries   = "nvlink_successful_recoveries"
	NVLinkFailedRecoveries = "nvlink_failed_recoveries"
)

// Cost is what reading a GPU took.
type Cost struct {
	Calls  map[string]Spent // by NVML's name for the call, less nvmlDeviceGet
	Prolog Spent            // a Quick reading, made just to time it
}

// CounterCalls stands, in a Cost, for the call that reads the Counts.
const CounterCalls = "FieldValues of the error counters"

// Spent is some calls into the driver, and their time.
type Spent struct {
	Calls int
	Time  time.Duration
}

// Plus returns the sum of both.
func (s Spent) Plus(more Spent) Spent { return Spent{s.Calls + more.Calls, s.Time + more.Time} }
