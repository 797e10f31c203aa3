package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	nodecheck "slurmx/internal/check"
	"slurmx/internal/cluster"
	"slurmx/internal/fault"
	"slurmx/internal/remote"
	"slurmx/internal/slurm"
	"slurmx/internal/text"
)

// jobName is that of the doctor's jobs and steps.
const jobName = "slurmx-doctor"

// maxJobOwners bounds the users whose ids are compared across nodes.
const maxJobOwners = 50

// nodeRunner runs the doctor on other nodes.
type nodeRunner struct {
	*host
	users       []string           // who has jobs, and so must have one id everywhere
	jobs        map[string]hostJob // by node, a running job in which the caller can start a step
	prober      cluster.Prober
	partitions  []slurm.Partition
	sitePrologs bool
}

type hostJob struct {
	id    string
	owner *syscall.Credential // nil if that is the caller
}

func newNodeRunner(ctx context.Context, h *host) nodeRunner {
	r := nodeRunner{host: h, jobs: map[string]hostJob{}}
	settings := h.written()
	if p, err := h.view().snapshot(); err == nil {
		settings = p.Settings
		out, _, _ := h.slurm.Output(ctx, "squeue", "-a", "-h", "--states=RUNNING", "-o", "%A %U %G %u %N")
		r.noteJobs(out)
		r.partitions, _ = h.slurm.Partitions(ctx)
	}
	r.prober = cluster.Prober{Slurm: h.slurm, Settings: settings}
	r.sitePrologs = remote.HasSiteProlog(settings)
	return r
}

func (r *nodeRunner) noteJobs(squeue string) {
	for line := range strings.Lines(squeue) {
		var job hostJob
		var owner syscall.Credential
		var user, nodes string
		if _, err := fmt.Sscan(line, &job.id, &owner.Uid, &owner.Gid, &user, &nodes); err != nil {
			continue
		}
		if len(r.users) < maxJobOwners && !slices.Contains(r.users, user) && text.Quote(user) == user {
			r.users = append(r.users, user)
		}
		if int(owner.Uid) != os.Geteuid() {
			job.owner = &owner
		}
		names, _ := slurm.Expand(nodes)
		for _, name := range names {
			// The caller's own job is best. Root can use anyone's.
			borrow := os.Geteuid() == 0 && r.jobs[name].id == ""
			if job.owner == nil || borrow {
				r.jobs[name] = job
			}
		}
	}
}

// script finds slurmx on a node and runs it. Root runs the caller's own path only if root owns what is there.
//
// Under Slurm, root has systemd start it. Inside a job's cgroup it would see none of the GPUs,
// and a probe that stuck on a dead mount would have Slurm drain the node with "Kill task failed".
func (r nodeRunner) script(node, via string) string {
	self, _ := os.Executable()
	env := "SLURMD_NODENAME=" + text.Quote(node) + ` SLURM_JOB_ID="$SLURM_JOB_ID"`
	if off := os.Getenv("AWS_EC2_METADATA_DISABLED"); off != "" {
		env += " AWS_EC2_METADATA_DISABLED=" + text.Quote(off)
	}
	return `PATH=$PATH:` + strings.Join(systemDirs, ":") + `; own=` + text.Quote(self) + `
for p in /usr/local/bin/slurmx /usr/bin/slurmx /etc/slurmx/bin/slurmx "$own"; do
	[ -x "$p" ] || continue
	case $p in /usr/* | /etc/*) ;; *) [ -O "$p" ] || [ "$(id -u)" != 0 ] || continue ;; esac
	set -- /usr/bin/env ` + env + ` "$p" doctor --` + AnswerFlag + `=` + text.Quote(strings.Join(r.users, " ")) + `
	if [ ` + via + ` = ` + remote.ViaSrun + ` ] && [ "$(id -u)" = 0 ] && [ -d /run/systemd/system ]; then
		systemd-run --quiet --wait --pipe --collect -p KillMode=process -p RuntimeMaxSec=120 "$@" && exit
	fi
	"$@"; exit 0
done
echo '` + answerMark + `{"Absent":true}'`
}

// whyNoSrun says why srun cannot reach the node by any route, or returns "".
func (r nodeRunner) whyNoSrun(ctx context.Context, n slurm.Node) string {
	switch {
	case r.slurmErr != nil:
		return r.slurmErr.Error()
	case !n.Responding():
		return "it is not responding to Slurm"
	case n.State.Has("CLOUD") && n.Addr == "":
		return "only slurmctld knows its address"
	}
	// srun takes long to give up, and a job sent to a node that refuses our credentials would hang in COMPLETING.
	if contact := r.prober.Ask(ctx, n); contact.Reach != cluster.Answers && contact.Reach != cluster.Unprobed {
		return "slurmd cannot be used: " + contact.Evidence
	}
	return ""
}

// routes lists how a node may be reached, least intrusive first, and says why if srun is not among them.
func (r nodeRunner) routes(ctx context.Context, n slurm.Node) (routes []remote.Route, obstacle string) {
	if why := r.whyNoSrun(ctx, n); why != "" {
		return []remote.Route{remote.ByCommand()}, why
	}
	root := os.Geteuid() == 0
	noJobCanRun := !n.InService() && !n.Running() && !n.Completing()
	switch {
	case root && !r.sitePrologs:
		routes = append(routes, remote.NoAllocate())
	case root && noJobCanRun: // so the site's prolog disturbs none
		return []remote.Route{remote.ByCommand(), remote.NoAllocate()}, ""
	}
	if job, fits := r.jobRoute(n); fits {
		routes = append(routes, job)
	}
	if job, ok := r.jobs[n.Name]; ok {
		return append(routes, remote.ByCommand(), remote.InRunningJob(job.id, jobName, job.owner)), ""
	}
	switch {
	case len(routes) > 0:
	case root:
		obstacle = "it cannot take a job now, and srun --no-allocate would run the site's prolog beside a user's job"
	default:
		obstacle = "only root can run on a node that is busy or out of service"
	}
	return append(routes, remote.ByCommand()), obstacle
}

// jobRoute is a short job of our own, if one can start on the node now.
func (r nodeRunner) jobRoute(n slurm.Node) (route remote.Route, fits bool) {
	first, _, _ := strings.Cut(n.Partitions, ",")
	partition := cmp.Or(n.OpenPartition(r.partitions), first) // PrivateData may hide the partitions
	job := remote.Job{Name: jobName, Partition: partition, Wait: 5 * time.Second, TimeLimit: 2 * time.Minute, Options: r.Validate.SrunArgs}
	return remote.InNewJob(job), hasRoom(n, r.prober.Settings) && partition != ""
}

// hasRoom reports whether a job may start on the node at no other's cost. With preemption, Slurm would make room for it.
func hasRoom(n slurm.Node, settings slurm.Settings) bool {
	mightPreempt := settings.Preempts() && n.Running()
	return n.InService() && n.State.Has("IDLE", "MIXED") && !mightPreempt
}

func (r nodeRunner) visit(ctx context.Context, v *visit) {
	routes, obstacle := r.routes(ctx, v.Node)
	if obstacle != "" {
		v.obstacles = append(v.obstacles, remote.ViaSrun+": "+obstacle)
	}
	r.visitBy(ctx, v, routes)
}

var errNoAnswer = errors.New("slurmx gave no answer there; check that it is the same version")

// visitBy tries each route until one brings an answer.
func (r nodeRunner) visitBy(ctx context.Context, v *visit, routes []remote.Route) {
	for _, route := range routes {
		// The wall clock is what is compared, so the monotonic reading goes.
		v.sent = time.Now().Round(0)
		out, err := r.run(ctx, v.Node, route)
		v.received = time.Now().Round(0)
		if a, ok := parseAnswer(out); ok {
			if route.As != nil {
				distrust(a.Findings)
			}
			v.answer, v.via = a, route.Via
			return
		}
		v.obstacles = append(v.obstacles, route.Via+": "+text.Evidence(cmp.Or(err, errNoAnswer).Error()))
	}
}

// distrust keeps a job's owner, who could have written the answer, from telling root what to type.
func distrust(findings []fault.Finding) {
	for i, f := range findings {
		if f.NextStep != "" {
			findings[i].NextStep = f.ID.Entry().Advice
		}
		if f.Status == fault.Skip {
			findings[i].Summary = "checked as its job's owner, and " + f.Summary
		}
	}
}

func (r nodeRunner) run(ctx context.Context, n slurm.Node, route remote.Route) (string, error) {
	// A new job waits in the queue and for its prolog, and doctor may then wait for the GPU driver.
	const toStart = 15 * time.Second
	timeout := r.Checks.Timeout.Duration
	ctx, cancel := context.WithTimeout(ctx, toStart+timeout+max(timeout, nodecheck.InspectColdStart))
	defer cancel()
	runner := remote.Runner{Slurm: r.slurm, Command: r.Watchdog.RemoteCommand}
	out, err := runner.Run(ctx, n, route, r.script(n.Name, route.Via), nil)
	if remote.JobRefused(err) {
		// The advice comes first, since evidence is cut short.
		const advice = "give it an account or a QOS in [validate] srun_args, or set [watchdog] remote_command"
		err = fmt.Errorf("the job was refused; %s: %w", advice, err)
	}
	return string(out), err
}
