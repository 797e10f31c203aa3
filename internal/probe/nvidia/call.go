//go:build cgo

package nvidia

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"slurmx/internal/probe"
)

var symbols sync.Map

// has reports whether the library offers a call. Making one that it lacks would kill the process.
func has(symbol string) bool {
	if found, ok := symbols.Load(symbol); ok {
		return found == true
	}
	found := nvml.Extensions().LookupSymbol("nvmlDeviceGet"+symbol) == nil
	symbols.Store(symbol, found)
	return found
}

type gpu struct {
	probe.GPU
	device nvml.Device
	failed []string // of the calls in Unread, those that were not just refused to this user
	spent  map[string]probe.Spent
}

// fresh returns the same GPU with nothing read. Its calls are counted with g's.
func (g *gpu) fresh() *gpu {
	return &gpu{GPU: probe.GPU{Index: g.Index, Lost: g.Lost}, device: g.device, spent: g.spent}
}

func (g *gpu) count(symbol string, began time.Time) {
	g.spent[symbol] = g.spent[symbol].Plus(probe.Spent{Calls: 1, Time: time.Since(began)})
}

// mute goes by what the GPU's firmware has to answer. The driver knows its name, address and PCIe width by itself.
func (g *gpu) mute() bool {
	failed := func(call string) bool {
		return slices.ContainsFunc(g.failed, func(symbol string) bool { return strings.HasPrefix(symbol, call) })
	}
	sensorsFail := failed("Temperature") && failed("CurrentClocks")
	givesErrors := sensorsFail || failed("HandleByIndex")
	return !g.Lost && g.ECC == nil && givesErrors
}

func (g *gpu) open() bool {
	defer g.count("HandleByIndex", time.Now())
	device, ret := nvml.DeviceGetHandleByIndex(g.Index)
	// This is nvidia-smi's "Unable to determine the device handle: Unknown Error".
	if ret == nvml.ERROR_UNKNOWN {
		ret = nvml.ERROR_GPU_IS_LOST
	}
	g.device = device
	return g.ok("HandleByIndex", ret)
}

// ok notes what a call's result says about the GPU.
func (g *gpu) ok(symbol string, ret nvml.Return) bool {
	switch {
	case ret == nvml.SUCCESS:
		return true
	case ret == nvml.ERROR_GPU_IS_LOST:
		g.Lost = true
	case ret == nvml.ERROR_RESET_REQUIRED:
		g.Recovery = new(int(nvml.GPU_RECOVERY_ACTION_GPU_RESET))
	case notOffered(ret):
	default:
		g.Unread = append(g.Unread, fmt.Sprintf("%s: %v", symbol, ret))
		if ret != nvml.ERROR_NO_PERMISSION {
			g.failed = append(g.failed, symbol)
		}
	}
	return false
}

func notOffered(ret nvml.Return) bool {
	byGPU := ret == nvml.ERROR_NOT_SUPPORTED || ret == nvml.ERROR_INVALID_ARGUMENT
	byDriver := ret == nvml.ERROR_FUNCTION_NOT_FOUND || ret == nvml.ERROR_ARGUMENT_VERSION_MISMATCH || ret == nvml.ERROR_DEPRECATED
	return byGPU || byDriver
}

// get makes a call if the library has it, and returns nil if it gave nothing.
func get[T any](g *gpu, symbol string, call func() (T, nvml.Return)) *T {
	if g.Lost || !has(symbol) {
		return nil
	}
	defer g.count(symbol, time.Now())
	value, ret := call()
	if !g.ok(symbol, ret) {
		return nil
	}
	return &value
}

func number[T ~uint32 | ~uint64](value T, ret nvml.Return) (int, nvml.Return) { return int(value), ret }
