package watchdog

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"slurmx/internal/slurm"
)

func TestEvidenceHasTheLogThatSlurmConfNames(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/it's n1 on host1.log", []byte("slurmd's last words\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	settings := slurm.Settings{"slurmdlogfile": {dir + "/it's %n on %h.log"}}
	out, err := exec.Command("sh", "-c", slurmdLogScript(settings, slurm.Node{Name: "n1", HostName: "host1"})).CombinedOutput()
	if err != nil || !strings.Contains(string(out), "slurmd's last words") {
		t.Errorf("got %q (%v)", out, err)
	}
}

// This doctor answers only once the last log has been read, as one that waits for a slow GPU driver would.
func TestEvidenceDoesNotMakeTheLogsWaitForDoctor(t *testing.T) {
	dir := t.TempDir()
	for name, script := range map[string]string{
		"slurmx":     "until [ -e " + dir + "/read ]; do sleep .01; done; echo the findings",
		"nvidia-smi": "echo the GPUs",
		"journalctl": `case "$*" in *"-b -1"*) touch ` + dir + "/read; esac",
	} {
		if err := os.WriteFile(dir+"/"+name, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	out, err := exec.Command("sh", "-c", evidenceScript(nil, slurm.Node{})).CombinedOutput()
	for _, want := range []string{"## nvidia-smi -q\nthe GPUs\n", "## slurmx doctor --node --verbose\nthe findings\n"} {
		if err != nil || !strings.Contains(string(out), want) {
			t.Errorf("%q is not in %q (%v)", want, out, err)
		}
	}
}
