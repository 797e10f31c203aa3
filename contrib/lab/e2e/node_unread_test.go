package e2e

import (
	"fmt"

	"slurmx/contrib/lab"
)

// unreadGPUCases are GPUs that the checks cannot read, or whose links degrade.
func unreadGPUCases() map[string]func(sick) {
	const all = lab.AllGPUs
	return map[string]func(sick){
		"a driver that starts slowly": func(n sick) {
			n.settings("timeout = '1s'\nsettle = '1ms'")
			n.set("persistence", all, 0)
			n.set("start_ms", 0, 1500)
			n.passes("unknown gpu.driver, warn gpu.persistence")
			n.health(0)
			n.health(0)
			n.unprotected("[hook.unchecked] [] [gpu.driver]")
			n.set("remap_failed", 1, 1)
			n.Expect(n.Host, "slurmx doctor --node", 1, "failed to remap a bad row", "jobs start on unchecked GPUs")
			n.health(1)
			n.drained("gpu.memory/replace")
			n.set("remap_failed", 1, 0)
			n.health(0)
			n.reports("[]")
		},
		"every call fails on one GPU": func(n sick) {
			n.set("mute", 3, 999)
			n.health(0)
			n.health(1)
			n.drained("gpu.unresponsive/reboot")
		},
		"a handle that times out": func(n sick) {
			n.set("handle_timeouts", 3, 1)
			n.passes("")
			n.set("handle_timeouts", 3, 2)
			n.stops("gpu.unresponsive/reboot")
		},
		"a call that only serves a warning keeps failing": func(n sick) {
			n.settings("settle = '1ms'")
			n.set("slow_at", all, -999)
			n.health(0)
			n.health(0)
			n.unprotected("[] [] []")
			n.set("mute", 3, 999)
			n.stops("gpu.unresponsive/reboot")
		},
		"the boot gate waits for a slow driver": func(n sick) {
			n.settings("timeout = '1s'")
			n.set("start_ms", 0, 1500)
			n.set("ecc", 0, 1)
			n.Expect(n.Host, "env -i SLURMD_NODENAME="+n.Name+" /usr/local/bin/slurmx-health --wait", 1)
			n.drained("gpu.ecc/reboot")
		},
		"every call fails on every GPU": func(n sick) {
			n.settings("settle = '1ms'")
			n.set("mute", all, 999)
			n.health(0)
			n.health(0)
			n.inService()
			n.unprotected("[hook.unchecked] [] [gpu.driver]")
		},
		"NVML starts with an unknown error": func(n sick) {
			n.settings("settle = '1ms'")
			n.set("init_error", 0, 999)
			n.health(0)
			n.health(0)
			n.unprotected("[hook.unchecked] [] [gpu.driver]")
		},
		"one call keeps failing": func(n sick) {
			n.settings("settle = '1ms'")
			n.set("ecc", 1, -10)
			n.health(0)
			n.health(0)
			n.unprotected("[hook.unchecked] [] [gpu.ecc]")
			n.Expect(n.Host, "slurmx doctor --node", 0, "gpu.ecc was not checked: nvmlDeviceGetTotalEccErrors: Timeout")
			n.settings("off = ['gpu.ecc']")
			n.health(0)
			n.unprotected("[] [] []")
		},
		"a link's counter keeps failing": func(n sick) {
			n.settings("settle = '1ms'")
			n.set("link_replays", 1, -10)
			n.set("pcie_replays", 2, -3) // not supported, which is no gap
			n.health(0)
			n.health(0)
			n.unprotected("[] [] []")
			if got := fmt.Sprint(n.report().OptionalUnchecked); got != "[gpu.nvlink-errors]" {
				n.T.Errorf("the report names %s as unchecked", got)
			}
			n.Expect(n.Host, "slurmx doctor --node", 0, "the NVLink error counters of GPU 1 (0000:11:00) could not be read: Timeout")
		},
		"worn SRAM": func(n sick) { n.set("sram_worn", 2, 1); n.stops("gpu.memory/replace") },
		"no NVLink, off EC2": func(n sick) {
			n.instance("DGXH100")
			n.nvSwitches(true)
			n.set("links", all, 18)
			n.set("links_down", 3, 18)
			n.stops("gpu.nvlink/reboot")
		},
		"links degrade": func(n sick) {
			n.settings("textfile_dir = '/tmp/metrics'")
			n.set("blackwell", 1, 1)
			n.set("bad_link", all, 7)
			n.set("link_replays", 0, 500)
			n.health(0)
			n.passes("")
			n.set("link_replays", 0, 503)
			n.set("link_ber", 1, 2<<8|8)
			n.set("pcie_replays", 2, 17)
			n.health(0)
			n.Expect(n.Host, "cat /tmp/metrics/slurmx.prom", 0,
				`slurmx_node_link_errors_total{counter="nvlink_replays",device="0000:10:00",node="`+n.Name+`"} 503`,
				`slurmx_node_link_errors_total{counter="rx_drops",device="rdmap64s0",`,
				`slurmx_node_nvlink_bit_error_ratio{device="0000:11:00",node="`+n.Name+`"} 2e-08`,
				`slurmx_node_fault{fault="gpu.nvlink-errors",`)
			n.Expect(n.Host, "slurmx doctor --node", 0,
				"NVLink 7 of GPU 0 (0000:10:00): replays grew by 3", "GPU 1 (0000:11:00) has a bit error rate of 2e-08", "PCIe replays grew by 17")
			n.passes("warn gpu.nvlink-errors, warn gpu.pcie-errors")
		},
	}
}
