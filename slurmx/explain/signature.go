package explain

import (
	"fmt"
	"slices"
	"strings"

	"slurmx/internal/fault"
)

// signature is the lines that mean one thing. In a pattern, * is any text and {node} a host list; case does not matter.
type signature struct {
	id         fault.ID
	status     fault.Status // OK for a line that says the fault has passed
	summary    string
	patterns   []string
	except     []string // text that rules a line out
	remedy     fault.Remedy
	step       string
	jobsOwn    bool        // the job is to blame, unless another fault explains it
	broad      bool        // the lines have many causes, which step lists
	causes     []fault.ID  // faults that explain it, beside those in the catalog
	isRoot     bool        // no other fault explains it
	isAside    bool        // it explains no other fault
	isApart    bool        // it is a finding of its own, beside others of its fault
	isFallback bool        // it shows only if nothing else is found
	traits     fault.Trait // the catalog's, which is too slow to search for each line
}

func newSignature(id fault.ID, status fault.Status, summary string, patterns []string) signature {
	return signature{id: id, status: status, summary: summary, patterns: patterns, traits: id.Entry().Traits}
}

func (s *signature) has(trait fault.Trait) bool { return s.traits&trait != 0 }

func (s *signature) namesNode() bool {
	step := s.step
	if step == "" {
		step = s.id.Entry().Advice
	}
	return strings.Contains(step, fault.NodeMark)
}

func fail(id fault.ID, summary string, patterns ...string) signature {
	return newSignature(id, fault.Fail, summary, patterns)
}

func warn(id fault.ID, summary string, patterns ...string) signature {
	return newSignature(id, fault.Warn, summary, patterns)
}

func harmless(why string, patterns ...string) signature {
	return warn(fault.LogHarmless, "harmless: "+why, patterns...)
}

func ownFault(id fault.ID, what string, patterns ...string) signature {
	s := warn(id, what, patterns...)
	s.jobsOwn = true
	return s
}

func passed(id fault.ID, patterns ...string) signature {
	return newSignature(id, fault.OK, "", patterns)
}

// unless takes text in lower case.
func (s signature) unless(texts ...string) signature {
	s.except = texts
	return s
}

// then replaces the catalog's remedy and advice.
func (s signature) then(remedy fault.Remedy, step string) signature {
	s.remedy, s.step = remedy, step
	return s
}

// withRemedy replaces the catalog's remedy alone.
func (s signature) withRemedy(remedy fault.Remedy) signature {
	s.remedy = remedy
	return s
}

// likely makes it a broad match, which names no cause but lists them, the most likely first.
func (s signature) likely(causes ...string) signature {
	s.broad, s.step = true, "Likely causes, in order:"
	for i, cause := range causes {
		s.step += fmt.Sprintf("\n%d. %s", i+1, cause)
	}
	return s
}

// after makes it a symptom wherever the logs show one of these faults.
func (s signature) after(causes ...fault.ID) signature {
	s.causes = causes
	return s
}

// conclusive is for a line that names its whole cause, whatever else is wrong.
func (s signature) conclusive() signature {
	s.isRoot = true
	return s
}

// incidental is for a line that is worth a warning, but is not why anything failed.
func (s signature) incidental() signature {
	s.isAside = true
	return s
}

// apart keeps its nodes and its step from being folded into another finding of the same fault.
func (s signature) apart() signature {
	s.isApart = true
	return s
}

// fallback is for a loose pattern, which beside a real finding would be noise.
func (s signature) fallback() signature {
	s.isFallback = true
	return s.incidental().apart()
}

// explainedBy returns the faults of which it can be a symptom.
func (s *signature) explainedBy() []fault.ID {
	if s.isRoot {
		return nil
	}
	return slices.Concat(s.id.ExplainedBy(), s.causes)
}

// signatures returns them all. The first that matches a line counts, and of one fault's lines it is the one shown.
// So the particular comes before the broad.
func signatures() []signature {
	return slices.Concat(
		harmlessLines(), keyLines(), authLines(), accountingLines(), daemonLines(), stateLines(), rpcLines(),
		cgroupLines(), gresLines(), configLines(), pluginLines(), restLines(), loginLines(),
		containerLines(), driverLines(), gpuLines(), dcgmLines(), fabricLines(), rdmaLines(),
		mpiSettingLines(), slurmPMILines(), mpiLines(), launcherLines(), ofiLines(), ncclLines(), torchLines(),
		lustreLines(), storageLines(), fileServerLines(), jobFileLines(),
		otherCloudLines(), awsLines(), hostLines(), kernelLines(), nodeLines(),
		stepLines(), requestLines(), commandLines(), jobLines(), libraryLines(), bootLines(), platformLines(),
		vagueLines(), containerFailures(), subsystemLines(), clientLines(), tableLines(),
		fallbackLines(), mpiFallbacks(), rdmaFallbacks(), dcgmFallbacks(), containerFallbacks(), storageFallbacks(),
		kernelFallbacks(), platformFallbacks(), hostFallbacks(), launcherExits())
}
