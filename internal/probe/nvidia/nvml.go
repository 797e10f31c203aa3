//go:build cgo

package nvidia

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"slurmx/internal/probe"
)

// GPUs sends the driver's state, then each GPU's as soon as it is read. One GPU that hangs holds up no other.
// NVML is not shut down: that takes time, and the process is about to exit.
func GPUs(extras []string, send func(probe.Reading)) error {
	req, err := parseRequest(extras)
	if err != nil {
		return fmt.Errorf("reading the task: %w", err)
	}
	began := time.Now()
	count, ret := 0, nvml.Init()
	if ret == nvml.SUCCESS {
		count, ret = nvml.DeviceGetCount()
	}
	req.started = time.Since(began)
	state, known := map[nvml.Return]probe.DriverState{
		nvml.SUCCESS:                       probe.DriverUp,
		nvml.ERROR_LIBRARY_NOT_FOUND:       probe.DriverNoLibrary,
		nvml.ERROR_DRIVER_NOT_LOADED:       probe.DriverNotLoaded,
		nvml.ERROR_LIB_RM_VERSION_MISMATCH: probe.DriverMismatch,
		nvml.ERROR_GPU_IS_LOST:             probe.DriverLostGPU,
	}[ret]
	if !known {
		return fmt.Errorf("starting NVML: %w", ret)
	}
	send(probe.Reading{Driver: &probe.Driver{State: state, Count: count, Took: req.started}})
	var reading sync.WaitGroup
	for index := range count {
		reading.Go(func() { send(probe.Reading{GPU: req.read(index, count)}) })
	}
	reading.Wait()
	return nil
}

// request is what a task asks for.
type request struct {
	extras  []string
	quick   probe.Quick
	started time.Duration // how long starting NVML took
}

func parseRequest(extras []string) (request, error) {
	req := request{extras: extras}
	for _, extra := range extras {
		if quick, found := strings.CutPrefix(extra, probe.WithQuick); found {
			return req, json.Unmarshal([]byte(quick), &req.quick)
		}
	}
	return req, nil
}

func (req request) wants(extra string) bool { return slices.Contains(req.extras, extra) }

// read looks twice at a GPU that seems mute, so that no job is stopped for one bad moment.
func (req request) read(index, count int) *probe.GPU {
	if g := req.readOnce(index, count); !g.Mute {
		return g
	}
	time.Sleep(secondLook)
	return req.readOnce(index, count)
}

func (req request) readOnce(index, count int) *probe.GPU {
	g := &gpu{GPU: probe.GPU{Index: index}, spent: map[string]probe.Spent{}}
	if !g.open() {
		g.Mute = g.mute()
		return &g.GPU
	}
	// With another number of GPUs, an index may now be that of another GPU.
	if len(req.quick.Known) == count {
		if seen, same := req.readQuickly(g, req.quick.Known[index]); same {
			return seen
		}
	}
	g.Opened = req.started + g.spent["HandleByIndex"].Time
	g.readHealth()
	g.Mute = g.mute()
	if req.wants(probe.WithProcesses) {
		g.readUse()
	}
	if req.wants(probe.WithLoad) {
		g.readLoad()
	}
	if req.wants(probe.WithCounters) {
		g.readPCIeCounter()
		g.readNVLinkCounters()
	}
	if req.wants(probe.WithCost) {
		g.Cost = &probe.Cost{Calls: g.spent, Prolog: g.timeProlog()}
	}
	return &g.GPU
}

const secondLook = 300 * time.Millisecond
