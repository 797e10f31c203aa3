package explain

import "slurmx/internal/fault"

const listMCASettings = "Look in mpirun's options and openmpi-mca-params.conf, and:  env | grep _MCA_"

// mpiSettingLines name the setting or installation that stops MPI. They come before the general failures that follow them in a log.
// Open MPI wraps its messages, and 4 and 5 wrap them differently, so each pattern keeps within one line.
func mpiSettingLines() []signature {
	return []signature{
		fail(fault.MPISetup, "an Open MPI parameter is given twice",
			"MCA parameter has been listed multiple times",
			"MCA parameter was listed more than once",
			"has detected multiple instances of an MCA param").
			then(fault.Fix, "Keep one value for the parameter that the error names. A wrapper or an alias for mpirun may add the other"),
		fail(fault.MPISetup, "a list of Open MPI's components has a ^ after its start", "can only take a single negation").
			then(fault.Fix, "Name those to use, as self,tcp, or those to leave out, as ^openib,tcp. "+listMCASettings),
		fail(fault.MPISetup, "mpirun does not know a value of one of its options, such as --map-by or --bind-to",
			"The specified * policy is not recognized",
			"The specified * directive is not recognized",
			"mapping request contains an unrecognized",
			"directive contains an unrecognized qualifier").
			then(fault.Fix, "Correct the value that the error names. Open MPI 4 and 5 take different ones:  mpirun --version; man mpirun"),
		fail(fault.MPISetup, "Open MPI cannot find its own programs",
			"unable to find an underlying prterun",
			"could not execute the underlying prterun",
			"prterun-exec-failed",
			"not able to find the executable \"orted\"").
			likely(
				"It was moved, or OPAL_PREFIX is that of another installation, as a container's:  which mpirun; echo $OPAL_PREFIX",
				"The package with prterun or orted is not installed, or its folder is not on the job's PATH"),
		fail(fault.MPISetup, "Open MPI loaded a PMIx library that it cannot use",
			"has detected that the PMIx library being used",
			"A version of PMIx was detected that is too old",
			"An unexpected version of PMIx was loaded").
			likely(
				"Another libpmix comes first, as from a module or conda:  echo $LD_LIBRARY_PATH",
				"The node's PMIx was replaced after Open MPI was built. Build it again"),
		fail(fault.MPISetup, "the job's PMIx lacks the data store that it was told to use", "Framework: gds").
			likely(
				"The program has an older Open MPI or PMIx than what starts it, and its ranks may each run alone:  "+
					"ldd PROGRAM; which mpirun",
				"PMIX_MCA_gds names one that this release lacks. They all have this one:  export PMIX_MCA_gds=hash"),
		fail(fault.MPISetup, "PMIx cannot create its shared memory", "PMIX ERROR: OUT-OF-RESOURCE in file *dstore_segment.c").
			likely(
				"The folder for its files is full: TMPDIR under mpirun, or SlurmdSpoolDir under srun. On {node}:  df -h; df -i",
				"The job is very large, or this PMIx has a bug. To go without:  export PMIX_MCA_gds=hash"),
		fail(fault.MPISetup, "Open MPI cannot create its temporary folder", "A call to mkdir was unable to create the desired").
			likely(
				"TMPDIR names a folder that is missing, full or closed to this user on that node:  echo $TMPDIR; df -h /tmp",
				"Another job's epilog or clean-up removed it, or several mpiruns share one folder. Give each its own TMPDIR"),
		fail(fault.MPISetup, "mpirun's PMIx server cannot listen for its ranks",
			"PMIx server's listener thread failed to start",
			"PMIx server was unable to setup a rendezvous",
			"The call to pmix_init_server() failed").
			likely(
				"The node or the container has no interface that is up, or a setting rules them all out:  ip -br addr; env | grep _MCA_",
				"TMPDIR is too long for a socket's name, may not be written, or holds an old job's socket. Try a short, new one"),
		fail(fault.MPISetup, "mpirun sees only a part of a Slurm job's variables", "resource allocator expects to find the following").
			likely(
				"A container, ssh or a script passed on SLURM_JOBID without the rest:  env | grep ^SLURM_",
				"The shell is not in a job, and kept an old job's variables. Log in again"),
		fail(fault.MPISetup, "the ranks chose different transports", "selected pml *, but peer * selected pml").
			likely(
				"One node's adapter is down or missing, so UCX was not chosen there. On both nodes that the line names:  ibstat",
				"The nodes have different adapters or settings. Choose one transport for all:  mpirun --mca pml ucx, or --mca pml ob1"),
		fail(fault.MPISetup, "this MPICH lacks PMIx, and was started with it", "Runtime environment uses unsupported PMI version PMIx").
			then(fault.Fix, "Start it with its own mpiexec, and not Open MPI's, or with:  srun --mpi=pmi2"),
		fail(fault.MPISetup, "Intel MPI finds no PMI, so each rank runs alone",
			"PMI server not found",
			"MPI startup(): Error: Could not open *pmi",
			"Could not auto detect PMI version").
			likely(
				"I_MPI_PMI_LIBRARY is not set, or that file is not on the node. Point it at Slurm's libpmi2.so, and use:  srun --mpi=pmi2",
				"Another MPI's mpirun started it:  which mpirun",
				"It was meant to run as one process, and this is harmless"),
		fail(fault.MPISetup, "mpiexec was told to use an interface that the node lacks", "sock_get_iface_ip*unable to find interface").
			then(fault.Fix, "Correct -iface, HYDRA_IFACE or I_MPI_HYDRA_IFACE. To list the node's:  ip -br addr"),
		fail(fault.MPISetup, "mpiexec does not know the launcher that it was told to use", "[mpiexec@*unrecognized launcher").
			then(fault.Fix, "Correct -launcher, -bootstrap, HYDRA_LAUNCHER or I_MPI_HYDRA_BOOTSTRAP. In a job, use slurm"),
		fail(fault.MPISetup, "UCX is left with no transport", "no usable transports/devices").
			likely(
				"UCX_TLS or UCX_NET_DEVICES names only what this node lacks:  env | grep ^UCX_; ucx_info -d",
				"The adapter's port is down, or the container lacks the device or its libraries. Inside the job:  ibv_devinfo"),
		fail(fault.MPISetup, "a UCX setting has a value that UCX cannot read", "UCX  ERROR Invalid value for").
			then(fault.Fix, "Correct the UCX_ variable that the error names. To see what each takes:  ucx_info -f"),
		fail(fault.MPISetup, "UCX may not reach the memory of another rank on its node",
			"UCX  ERROR*open(file_name=/proc/*failed: Permission denied",
			"process_vm_*v(pid=*Operation not permitted").
			likely(
				"Each rank is in a container of its own. In the job:  export UCX_POSIX_USE_PROC_LINK=n UCX_TLS=^cma",
				"The program is setuid, or ptrace_scope or seccomp forbids it. The same settings go without"),

		// Open MPI says that it goes on after these two, but it may do so without TCP.
		warn(fault.MPISetup, "Open MPI was given an interface or subnet that the node lacks", "invalid value was given for btl_tcp_if_").
			then(fault.Fix, "Name one that every node has:  ip -br addr  "+listMCASettings).
			incidental().
			apart(),
		warn(fault.MPISetup, "two of Open MPI's parameters rule each other out",
			"Two mutually-exclusive MCA variables",
			"Both TCP interface include and exclude lists").
			then(fault.Fix, "Keep one of the two that the error names. "+listMCASettings).
			incidental().
			apart(),
		warn(fault.MPISetup, "Intel MPI ignores a network that it no longer has", "fabric is unknown or has been removed from the product").
			then(fault.Fix, "Choose the network with FI_PROVIDER, and:  export I_MPI_FABRICS=shm:ofi").
			fallback(),
	}
}

const firewallBlocksPMIx = "A firewall blocks the nodes from each other. " +
	"To have PMIx use only slurmd's port:  export SLURM_PMIX_DIRECT_CONN=false"

// slurmPMILines are from Slurm's mpi/pmix and mpi/pmi2 plugins.
func slurmPMILines() []signature {
	return []signature{
		warn(fault.MPISetup, "Slurm's PMIx plugin was built for another major version of PMIx", "incorrect PMIx library version loaded").
			then(fault.Fix, "If jobs use srun --mpi=pmix, install the version that the line requires, or build Slurm with this one").
			incidental().
			apart(),
		fail(fault.MPISetup, "Slurm's PMIx plugin cannot use UCX",
			"pmixp_dconn_ucx*Cannot open UCX lib",
			"pmixp_dconn_ucx*Fail to init UCX",
			"pmixp_dconn_ucx*Fail to create UCX worker",
			"pmixp_dconn_ucx*ucp_ep_create failed").
			then(fault.Fix, "Have the plugin use TCP, which leaves MPI's own network as it is:  export SLURM_PMIX_DIRECT_CONN_UCX=false"),
		fail(fault.MPISetup, "a step's nodes cannot pass each other the data that MPI starts with",
			"pmixp_*Cannot establish the connection",
			"pmixp_*send failed, rc=*exceeded the retry limit",
			"mpi/pmi2: *failed to send temp kvs").
			after(append(peerDeaths(), fault.JobTimeLimit)...).
			likely(
				"The step had already ended on the other node, or had not started there. Look for an earlier error, and in its slurmd log",
				firewallBlocksPMIx,
				"The other node's name resolves to a wrong address:  getent hosts NAME"),
		fail(fault.MPISetup, "some ranks did not join a PMIx exchange in time", "pmixp_*collective timeout").
			after(peerDeaths()...).
			likely(
				"A rank died or hangs. The line with \"wait contrib\", if there is one, names its node",
				"A node needs over 5 minutes to start the program, as from a slow mount or image:  export SLURM_PMIX_TIMEOUT=900",
				firewallBlocksPMIx),
		fail(fault.MPISetup, "Slurm's PMI-2 plugin cannot read a rank's request",
			"mpi/pmi2: invalid PMI1 init command",
			"mpi/pmi2: request not begin with",
			"mpi/pmi2: no value for key",
			"mpi/pmi2: *not properly terminated in client request",
			"mpi/pmi2: unsupported PMI version").
			likely(
				"The MPI's own PMI client does not fit Slurm's. For Intel MPI, point I_MPI_PMI_LIBRARY at Slurm's libpmi2.so",
				"One task starts MPI more than once, as a script that runs several MPI programs. Give each its own srun"),
	}
}
