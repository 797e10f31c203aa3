package watchdog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"slurmx/internal/remote"
	"slurmx/internal/slurm"
	"slurmx/internal/text"
	"slurmx/watchdog/platform"
	"slurmx/watchdog/policy"
)

const (
	evidenceTimeout = 30 * time.Second
	maxEvidence     = 200 // files
	// logsScript gives each command a limit, since the node is sick.
	logsScript = `for c in 'nvidia-smi -q' 'journalctl -k -n 2000' ` +
		`'journalctl -n 500 -t slurmx-prolog -t slurmx-epilog -t slurmx-health' 'journalctl -n 300 -u slurmd' ` +
		`'journalctl -k -b -1 -n 1000'; do echo "## $c"; timeout -s KILL 8 $c 2>&1 </dev/null; done; `
)

// evidenceScript reads the logs while doctor runs, which may wait 20 s for the GPU driver. Its findings wait in the pipe, and come last.
func evidenceScript(settings slurm.Settings, n slurm.Node) string {
	const doctor = "slurmx doctor --node --verbose"
	logs := logsScript + slurmdLogScript(settings, n)
	return "timeout -s KILL 26 " + doctor + " 2>&1 | { " + logs + "; echo '## " + doctor + "'; cat; }"
}

// slurmdLogScript prints the end of slurmd's log file. Without one, slurmd logs only to the journal.
func slurmdLogScript(settings slurm.Settings, n slurm.Node) string {
	path := strings.NewReplacer("%n", n.Name, "%h", cmp.Or(n.HostName, n.Name)).Replace(settings.Get("SlurmdLogFile"))
	if path == "" {
		return "true"
	}
	return "echo '## slurmd.log'; timeout -s KILL 8 tail -n 300 " + text.Quote(path) + " 2>&1; true"
}

// saveEvidence keeps what is known of each node before a replace destroys its disk.
// A failure is told of and stops nothing: the node that most needs replacing cannot be asked.
func (w *watchdog) saveEvidence(ctx context.Context, targets []platform.Target) {
	ctx, cancel := context.WithTimeout(ctx, evidenceTimeout)
	defer cancel()
	dir := filepath.Join(w.config.Watchdog.StateDir, "evidence")
	notes := make([]string, len(targets))
	var all sync.WaitGroup
	for i, t := range targets {
		incident := w.ledger.State.Incidents[t.Node.Name]
		path := filepath.Join(dir, evidenceName(incident))
		if _, err := os.Stat(path); err == nil {
			continue
		}
		all.Go(func() {
			notes[i] = "evidence saved in " + path
			if err := writePrivate(path, w.evidence(ctx, t, incident)); err != nil {
				notes[i] = "evidence could not be saved: " + err.Error()
			}
		})
	}
	all.Wait()
	for i, t := range targets {
		if notes[i] != "" {
			w.log(policy.Event{Kind: policy.Notice, Node: t.Node.Name, Instance: t.Instance, Text: notes[i]})
		}
	}
	pruneEvidence(dir, max(maxEvidence, len(targets)))
}

// evidenceName goes by the incident, so that a replace that is put off and tried again makes one file.
func evidenceName(incident *policy.Incident) string {
	opened := incident.Opened.UTC().Format("20060102T150405Z")
	return fmt.Sprintf("%s-%d-%s.txt", opened, incident.ID, filepath.Base(incident.Node))
}

func writePrivate(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(dir))
}

func pruneEvidence(dir string, keep int) {
	files, _ := filepath.Glob(filepath.Join(dir, "*.txt")) // oldest first
	for _, old := range files[:max(len(files)-keep, 0)] {
		_ = os.Remove(old)
	}
}

func (w *watchdog) evidence(ctx context.Context, t platform.Target, incident *policy.Incident) []byte {
	record, _ := json.MarshalIndent(incident, "", "  ")
	node, _, _ := w.slurm.Output(ctx, "scontrol", "show", "node", t.Node.Name)
	t.Node.InstanceID = t.Instance
	fromNode, err := remote.Shell(ctx, w.config.Watchdog.RemoteCommand, t.Node, evidenceScript(w.settings, t.Node), nil)
	if err != nil {
		fromNode = fmt.Appendf(fromNode, "## The node itself could not be asked: %v\n", err)
	}
	return fmt.Appendf(nil, "## The incident\n%s\n## scontrol show node\n%s%s", record, node, fromNode)
}
