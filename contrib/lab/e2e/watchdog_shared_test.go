package e2e

import (
	"fmt"
	"slices"
	"testing"

	"slurmx/contrib/lab"
	"slurmx/contrib/lab/sagemaker"
	"slurmx/internal/config"
	"slurmx/internal/slurm"
)

// In these the storm limit is out of the way where it can be, so that it is not what saves the fleet.

func TestWatchdogBlamesTheControllerForItsOwnTroubles(t *testing.T) {
	w := watch(t, lab.Options{Nodes: 3}, func(c *config.Config) { c.Watchdog.RemoteCommand = labSSH })
	w.Must(w.Ctl.WrongKey())
	w.untilFinding("munge.controller-key")
	w.Expect(w.Ctl, "slurmx doctor --controller", 1, "FAIL  munge.controller-key")
	w.Expect(w.Ctl, "slurmx munge sync 'n[1-3]' --yes", 2, "the fault is probably here")
	if lab.SlurmVersion() != "26.05" { // which never marks them down
		w.UntilNodes("is down", slurm.Node.Down, w.Nodes...)
	}
	w.cycles(10)
	w.Must(w.Ctl.RightKey())
	w.untilAllWell()

	w.Sh(w.Ctl, "systemctl stop munge")
	w.untilFinding("munge.down")
	w.Sh(w.Ctl, "systemctl start munge; systemctl stop slurmctld")
	w.untilFinding("slurmctld.down")
	w.Expect(w.Ctl, "slurmx reboot n1 --yes", 2, "cannot read Slurm")
	w.Sh(w.Ctl, "systemctl start slurmctld")
	w.untilAllWell()
	for _, h := range w.Nodes {
		w.expectRepairs(h, "")
	}
}

func TestWatchdogWaitsOutTheFileServer(t *testing.T) {
	w := watch(t, lab.Options{Nodes: 3}, nil)
	w.stopPeriodicCheck(w.Nodes[0])
	for _, h := range w.Nodes {
		w.Must(h.SetMount(lab.MountHung))
	}
	w.UntilReason("slurmx: mount.hung", w.Nodes[1:]...)
	job := w.Sbatch("--wrap true")
	w.untilIncident("mount.hung waiting", w.Nodes...)
	w.UntilOutput(w.Ctl, fmt.Sprint("slurmx why ", job), "does not count toward job_rescues")
	w.cycles(10)

	w.Sh(w.Nodes[0], "umount /usr/local/bin/slurmx-health")
	for _, h := range w.Nodes {
		w.Must(h.SetMount(lab.MountWell))
	}
	w.UntilJob(job, "COMPLETED")
	w.untilAllWell()
	if calls := w.Cloud.Calls(); len(calls) > 0 {
		t.Errorf("the cloud was called: %v", calls)
	}
}

func TestWatchdogReplacesNothingForABadDriver(t *testing.T) {
	w := watch(t, lab.Options{Nodes: 4}, func(c *config.Config) { c.Limits.InFlight = 2 })
	for _, h := range w.Nodes[:3] {
		w.Must(h.Lasting(loseGPU))
	}
	w.untilIncident("person: gpu.lost survived a reboot on 3 nodes", w.Nodes[:3]...)
	w.cycles(4)
	w.expectCalls(sagemaker.Reboot, 3)
	w.expectCalls(sagemaker.Replace, 0)
}

func TestWatchdogReplacesNothingForAJobThatCrashesGPUs(t *testing.T) {
	w := watch(t, lab.Options{Nodes: 5}, func(c *config.Config) { c.Limits.InFlight, c.Limits.Storm = 2, 3 })
	hit := w.Nodes[:4]
	for round := range 2 {
		job := w.Sbatch(fmt.Sprintf("-w %s --gres=gpu:8 --wrap \"srun sh -c 'touch %d.\\$(hostname); until [ -e end%[2]d ]; do sleep .2; done'\"", lab.Names(hit...), round))
		w.UntilOutput(w.Ctl, fmt.Sprintf("ls %d.n* | wc -l", round), "4")
		for _, h := range hit {
			w.Must(h.Xid(0, 119, "pid=1, name=train, Timeout waiting for RPC from GSP"))
		}
		if round == 0 {
			w.untilIncident("gpu.xid draining", hit...)
			w.expectCalls(sagemaker.Reboot, 0)
		}
		w.Sh(w.Ctl, fmt.Sprint("touch end", round))
		w.UntilJob(job, "COMPLETED")
		w.Until("all four are rebooted", func() bool { return !slices.ContainsFunc(hit, func(h *lab.Host) bool { return h.Boots() < round+2 }) })
		w.untilAllWell()
	}
	w.expectCalls(sagemaker.Replace, 0)
	if slices.ContainsFunc(w.Cloud.Calls(), func(c sagemaker.Call) bool { return len(c.IDs) > 2 }) {
		t.Errorf("the waves were %v", w.Cloud.Calls())
	}
}

func TestWatchdogsBreakerTripsOnABrokenLifecycleScript(t *testing.T) {
	w := watch(t, lab.Options{Nodes: 5}, func(c *config.Config) { c.Watchdog.RemoteCommand = labSSH })
	// New machines no longer mount /fsx.
	w.SetFile("/etc/systemd/system/fsx.service", "[Service]\nExecStart=/bin/false\n")
	w.Expect(w.Ctl, "slurmx replace 'n[1-3]' --canary 0 --yes", 0, "destroys its disks")
	w.untilFinding("watchdog.latched")
	w.Expect(w.Ctl, "cat /var/lib/slurmx/evidence/*-n1.txt", 0, "NodeName=n1", "## journalctl", "## slurmx doctor")

	w.Must(loseGPU(w.Nodes[3]))
	w.untilIncident("person: it needs a reboot, but 3 replacements in a row", w.Nodes[3])
	w.Expect(w.Ctl, "slurmx replace n5 --yes", 1, "slurmx reset")
	w.Sh(w.Ctl, "systemctl restart slurmx-watchdog")
	w.cycles(3)
	w.expectCalls(sagemaker.Replace, 3)
	w.expectCalls(sagemaker.Reboot, 0)

	w.Expect(w.Ctl, "slurmx reset", 0, "repairs are enabled again")
	w.Until("n4 is rebooted", func() bool { return w.Nodes[3].Boots() == 2 })
}
