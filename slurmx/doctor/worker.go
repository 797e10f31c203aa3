package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	nodecheck "slurmx/internal/check"
	"slurmx/internal/config"
	"slurmx/internal/fault"
	"slurmx/internal/slurm"
	"slurmx/watchdog/control"
)

// check looks for one kind of trouble. It returns nothing where it does not apply.
type check struct {
	id    fault.ID // under which it is reported if it does not finish
	about string
	limit time.Duration
	run   func(context.Context, *host) []fault.Finding
}

// How long a check may take: one that reads this host, and one that waits for Slurm's daemons.
const (
	local   = 5 * time.Second
	network = 30 * time.Second
)

var (
	slurmctldCheck = check{fault.SlurmctldDown, "slurmctld", network, slurmctld}
	nodesCheck     = check{fault.NodeUnresponsive, "the nodes", network, sickNodes}
)

var controllerChecks = []check{
	slurmctldCheck,
	nodesCheck,
	{fault.SlurmdbdDown, "slurmdbd", network, slurmdbd},
	{fault.SlurmState, "StateSaveLocation", local, stateSave},
	{fault.SlurmConfig, "slurm.conf", network, lintConf},
	{fault.SlurmConfigStale, "slurm.conf's age", network, confLoaded},
	{fault.JobPending, "the queue", network, stuckJobs},
	{fault.JobAutoResume, "auto-resume", network, autoResume},
	{fault.HookUnwired, "the hooks", network, wiring},
	{fault.WatchdogDown, "the watchdog", local, watchdog},
	{fault.SlurmSetting, "Slurm's settings", network, recoverySettings},
	{fault.PlatformUnreadable, "the platform's files", local, platformFiles},
}

// hostChecks are for any host of the cluster.
var hostChecks = []check{
	{fault.MungeKeyFile, "the key file", local, keyFile},
	{fault.UserDirectory, "SSSD", local, sssd},
	{fault.ScriptFailed, "the provisioning logs", local, provisioningLogs},
	{fault.HostLockup, "the kernel log", local, kernelTrouble},
	{fault.StorageBusy, "the disks' load", local, busyDisks},
	{fault.LustreTargets, "Lustre's targets", local, lustreTargets},
	{fault.NFSRetransmits, "NFS", local, nfsRetransmits},
	{fault.ScriptSharedModes, "/home", local, homeMode},
	{fault.NetworkErrors, "the network interfaces", local, interfaceErrors},
	{fault.SSMTarget, "the SSM agent", local, ssmAgent},
	{fault.CloudMetadata, "the metadata service", local, metadata},
}

var computeChecks = []check{
	{fault.SlurmdExited, "slurmd", local, slurmd},
	{fault.HookAbsent, "Slurm's commands", local, slurmCommands},
	{fault.HookFollower, "slurmx-follow", local, follower},
	{fault.SlurmdOrder, "slurmd's place in the boot", local, slurmdOrder},
	{fault.PrologError, "the prolog and epilog", local, hookPrograms},
	{fault.NodeInvalid, "the CPU count", local, cpuCount},
	{fault.PackageRestart, "needrestart", local, needrestart},
	{fault.ContainerRuntime, "the container runtime", local, containers},
	{fault.DiskUnused, "the instance storage", local, instanceStorage},
	{fault.EFASoftware, "EFA's software", local, efaSoftware},
	{fault.EFACount, "the EFA count", local, efaAttached},
	{fault.DCGMDiag, "DCGM's log", local, lastDiagnostic},
}

// choose returns the checks of a scope, or with none what fits the host.
func (h *host) choose(s Scope) (checks []check) {
	if s == (Scope{}) {
		s.Controller = h.controls || !h.computes
		// A host with no Slurm at all may be a node that is being built.
		beingBuilt := errors.Is(h.slurmErr, slurm.ErrNotInstalled) && !h.controls
		s.Node = h.computes || beingBuilt
		if !s.Controller {
			checks = append(checks, slurmctldCheck)
		}
	}
	inspection := h.Checks.Timeout.Duration + local
	switch {
	case s.Node:
		inspection = max(inspection, nodecheck.InspectColdStart+local)
		checks = slices.Concat(checks, hostChecks, computeChecks, []check{{fault.MountMissing, "the node", inspection, inspectNode}})
	case s.Controller:
		checks = slices.Concat(hostChecks, []check{{fault.MountMissing, "this host", inspection, inspectServer}})
	}
	if s.Controller {
		checks = append(checks, controllerChecks...)
	} else if s.Fleet {
		checks = append(checks, slurmctldCheck, nodesCheck)
	}
	return checks
}

// Work is the worker: it runs the checks that a request asks for, side by side, and prints findings as they come.
func Work(ctx context.Context, encoded string, platformSteps PlatformSteps, w io.Writer) error {
	var req request
	if err := json.Unmarshal([]byte(encoded), &req); err != nil {
		return fmt.Errorf("--%s is for slurmx's own use: %w", WorkerFlag, err)
	}
	var mu sync.Mutex
	send := func(m message) {
		mu.Lock()
		defer mu.Unlock()
		_ = json.NewEncoder(w).Encode(m) // an error means that the caller has left
	}
	go func() {
		for range time.Tick(heartbeat) {
			send(message{})
		}
	}()

	settings, err := loadSettings(ctx)
	if errors.Is(err, fs.ErrNotExist) && !req.Inventory {
		send(message{Err: err.Error()})
		return nil
	}
	h := discoverHost(ctx, settings)
	if err == errHung {
		h.hung = append(h.hung, h.hangs(config.Path()))
	} else if err != nil {
		send(message{Findings: h.here(ConfigFinding(err))})
	}
	if req.SelfTest {
		last := message{Last: true}
		if err := selfTest(ctx, h, req.Nodes, platformSteps, func(step Step) { send(message{Step: &step}) }); err != nil {
			last.Err = err.Error()
		}
		send(last)
		return nil
	}
	send(message{Findings: h.hung})
	byDefault := req.Scope == Scope{} && h.controls
	if h.slurmErr != nil && (req.Controller || byDefault) {
		send(message{Undone: []string{"Slurm was not checked: " + h.slurmErr.Error()}})
	}
	var running sync.WaitGroup
	for _, c := range h.choose(req.Scope) {
		running.Go(func() { send(message{Findings: h.examine(ctx, c)}) })
	}
	if req.Inventory {
		running.Go(func() { send(message{Inventory: takeInventory(ctx, h, req.Users)}) })
	}
	if req.Fleet {
		send(examineFleet(ctx, h, func(p Progress) { send(message{Progress: &p}) }))
	}
	running.Wait()
	send(message{Last: true})
	return nil
}

// ConfigFinding words what is wrong with this host's slurmx.toml.
func ConfigFinding(err error) fault.Finding {
	if errors.Is(err, fs.ErrPermission) {
		return fault.ConfigInvalid.Unknown("the default settings are used: " + err.Error()).Next("Run this as root")
	}
	first, rest, more := strings.Cut(err.Error(), "\n")
	if more {
		return fault.ConfigInvalid.Fail(first, strings.Split(rest, "\n")...)
	}
	return fault.ConfigInvalid.Fail(first)
}

// loadSettings goes on with the defaults if the file hangs. The heartbeat would otherwise keep the caller waiting for ever.
func loadSettings(ctx context.Context) (config.Config, error) {
	settings, err := unlessHung(ctx, func() (config.Config, error) {
		settings, err := config.Salvage()
		note := control.ReadNote(control.NotePath, config.Path())
		settings.Watchdog.StateDir = note.FindStateDir(settings.Watchdog.StateDir, err != nil)
		return settings, err
	})
	if err == errHung {
		return config.Default(), err
	}
	return settings, err
}

func (h *host) examine(ctx context.Context, c check) []fault.Finding {
	findings, done := within(ctx, c.limit, func(ctx context.Context) (findings []fault.Finding) {
		// A broken host holds surprises, and one must not cost the other checks' findings.
		defer func() {
			if bug := recover(); bug != nil {
				findings = h.here(c.id.Unknown(fmt.Sprintf("%s could not be checked, through a bug in slurmx: %v", c.about, bug)))
			}
		}()
		return c.run(ctx, h)
	})
	if !done {
		return one(c.id.Unknown(fmt.Sprintf("%s could not be checked: no answer in %s", c.about, c.limit)).On(h.name))
	}
	// A site can turn advice off, but not a failure of the cluster.
	return slices.DeleteFunc(findings, func(f fault.Finding) bool {
		return f.Status == fault.Warn && h.For(h.name).Checks.Level(f.ID) == fault.Skip
	})
}

// within gives up on a read that takes too long, and leaves it behind.
func within[T any](ctx context.Context, limit time.Duration, read func(context.Context) T) (result T, done bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	results := make(chan T, 1)
	go func() { results <- read(ctx) }()
	select {
	case result = <-results:
		return result, ctx.Err() == nil
	case <-ctx.Done():
		return result, false
	}
}

func one(f fault.Finding) []fault.Finding { return []fault.Finding{f} }

// orElse returns the findings, or if there are none the one that says so.
func orElse(findings []fault.Finding, pass fault.Finding) []fault.Finding {
	if len(findings) == 0 {
		return one(pass)
	}
	return findings
}
