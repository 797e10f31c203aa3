package explain

import "slurmx/internal/fault"

const ranksFailed = "The program failed. Read the first error in the ranks' output"

// launcherLines are about how launchers such as mpirun and Hydra start and place ranks.
func launcherLines() []signature {
	return []signature{
		fail(fault.MPISetup, "mpirun cannot start or keep its helper on another node",
			"was unable to reliably start",
			"daemon has unexpectedly failed after launch",
			"A daemon failed to report back after being spawned",
			"srun returned non-zero exit status (*) from launching",
			"ui_cmd_cb*Launch proxy failed",
			"ORTE has lost communication",
			"PRTE has lost communication",
			"ORTE does not know how to route",
			"PRTE does not know how to route",
			"is unable to establish a communication connection to the",
			"A daemon *died unexpectedly",
			"unable to run bstrap_proxy",
			"error setting up the bo*strap proxies",
			"orted: command not found",
			"orted: not found",
			"prted: command not found").
			after(peerKills()...).
			likely(
				"The other node has no such MPI on its PATH and LD_LIBRARY_PATH, or another version, or one with a bug",
				"srun refused the helper's step, or this MPI was built without Slurm and ssh fails. Try starting the ranks with srun",
				"A firewall is in the way, or it chose the wrong interface. Set oob_tcp_if_include or I_MPI_HYDRA_IFACE",
				"If it is later in the job, that node died or ran out of memory"),
		warn(fault.JobError, "mpirun cannot find srun or ssh to start its helpers",
			"SLURM process starter for*unable to locate",
			"\"plm_rsh_agent\" was set to a path",
			"\"plm_ssh_agent\" was set to a path",
			"No available launching agents were found").
			likely(
				"Slurm's bin folder is not on the job's PATH:  which srun ssh",
				"It runs in a container that has neither. Start the container with srun, in place of mpirun"),
		warn(fault.JobRequest, "the launcher cannot use its host file",
			"was unable to open the hostfile",
			"parse_hostfile*unable to open host file",
			"HYD_hostfile_*no such file",
			"detected a parse error in the hostfile",
			"detected a bad parameter in the hostfile",
			"A hostfile was provided that contains",
			"Hostfile contains a bad entry",
			"Hostfile is empty or not formatted correctly").
			likely(
				"Its path or its format is wrong. Each line is:  HOST slots=N",
				"Its hosts are not the job's. Write it in the job, from:  scontrol show hostnames"),
		warn(fault.JobError, "the program calls MPI before it has started, or after it has ended",
			"function was called before MPI_INIT was invoked",
			"function was called after MPI_FINALIZE was invoked",
			"Attempting to use an MPI routine *before initializing",
			"Attempting to use an MPI routine *after finalizing").
			likely(
				"It is linked with two MPI libraries, or mixes parts built with and without MPI:  ldd PROGRAM | grep mpi",
				"The program has a bug, or does this as it handles an earlier error"),
		warn(fault.JobRequest, "mpirun is to start more ranks than it has slots",
			"There are not enough slots available",
			"allocated for this job are already filled",
			"prte-rmaps-base:alloc-error").
			likely(
				"The job has fewer tasks than -np. Ask with --ntasks, and not --cpus-per-task",
				"mpirun counts cores, and not threads. Add --use-hwthread-cpus or --oversubscribe",
				"mpirun runs under srun, was built without Slurm, or has a bug in reading the job's nodes"),
		warn(fault.JobRequest, "mpirun cannot place or bind its ranks as it was asked to",
			"has requested more processes than the ppr",
			"has requested more cpus per process",
			"has requested a conflicting number of processes",
			"that would result in binding more",
			"to bind that would require binding",
			"An insufficient number of CPUs was found",
			"not enough cpus are available to",
			"we found no available cpus on",
			"Your job failed to map",
			"tried to bind a new process, but",
			"Open MPI tried to bind a process but failed",
			"hwloc_set_cpubind returned",
			"hosts are not included in the current",
			"hosts is not included in the current",
			"no allocated resources for the application").
			likely(
				"-np, --map-by or --bind-to asks for more than Slurm gave. Match --ntasks and --cpus-per-task, or add --bind-to none",
				"Its hosts are not the job's, or it does not see the job's nodes:  mpirun --display-allocation hostname"),
		warn(fault.JobError, "mpirun does not know an option",
			"mpirun: Error: unknown option",
			"mpiexec: Error: unknown option",
			"An unrecognized option was included on the",
			"[mpiexec@*unrecognized argument").
			likely(
				"It is misspelt, or belongs to another MPI or release than the one on the job's PATH:  which mpirun; mpirun --version",
				"If Open MPI refuses its own options, it was moved, or OPAL_PREFIX is wrong:  echo $OPAL_PREFIX"),
		warn(fault.JobError, "mpirun was given no program",
			"No executable was specified on the",
			"[mpiexec@*Missing executable",
			"[mpiexec@*no executable specified").
			then(fault.None, "Look in the script for an empty variable, or for a broken \\ at a line's end, on mpirun's line"),
		warn(fault.JobError, "mpirun was started by another mpirun", "does not support recursive calls").
			then(fault.None, "Start the outer script without mpirun, or the inner program without it"),
		warn(fault.JobError, "mpirun cannot enter the job's folder on a node",
			"change to the specified working directory:",
			"access the specified working directory:",
			"launch the specified application as it could not find",
			"[proxy:*unable to change wdir to").
			likely(
				"The folder is only on the first node, or -wdir is wrong. Run from a shared one",
				"Its file system is not mounted on that node, or the user may not enter it:  srun ls -d DIR"),
		warn(fault.JobError, "mpirun ended the job at a time limit of its own",
			"The user-provided time limit for job execution",
			"[mpiexec@*APPLICATION TIMED OUT",
			"job ending due to application timeout").
			then(fault.None, "Unless the program hung, raise --timeout, MPIEXEC_TIMEOUT or I_MPI_JOB_TIMEOUT. This is not Slurm's limit"),
		warn(fault.JobError, "the program has used up MPI's communicators", "Too many communicators (").
			then(fault.None, "Have it free those that it is done with. Each open MPI-IO or parallel HDF5 file holds one too"),
		fail(fault.JobUlimit, "mpirun reached the limit on open files",
			"system limit on number of pipes a process can open",
			"system limit exceeded on number of pipes",
			"system limit exceeded on number of files",
			"system limit exceeded on number of network connections").
			then(fault.Fix, "It needs several for each rank. Before mpirun, raise the limit as far as it goes:  ulimit -n $(ulimit -Hn)"),
		fail(fault.JobUlimit, "mpirun reached the limit on processes", "system limit exceeded on number of processes").
			then(fault.Fix, "Start fewer ranks on each node, or raise the limit as far as it goes:  ulimit -u $(ulimit -Hu)"),
		warn(fault.JobError, "mpirun cannot find or run the program",
			"was unable to find the specified executable file",
			"was unable to launch the specified application",
			"HYDU_create_process*execvp error",
			"HYD_spawn*execvp error").
			likely(
				"The path is wrong, or the program or its folder is not on every node, or is not executable",
				"An option is misspelt, or is another MPI's, so mpirun took it for the program"),
		fail(fault.DiskSpace, "Open MPI has no room for its shared memory", "It appears as if there is not enough space for").
			then(fault.Fix, "On {node}, free or enlarge the folder that the error names, or point TMPDIR elsewhere:  df -h /tmp /dev/shm"),
		warn(fault.JobExit, "an MPI rank lost memory that it had mapped",
			"Signal: Bus error (7)",
			"KILLED BY SIGNAL: 7 (Bus",
			"exited on signal 7 (Bus",
			"signal 7 (Bus error).",
			"EXIT STRING: Bus error",
			"Caught signal 7 (Bus").
			likely(
				"/dev/shm is full, or is too small in the container, or the job is out of memory:  df -h /dev/shm",
				"Its program or a library was replaced as it ran, or its file system failed",
				"The program has a bug"),
		warn(fault.JobRequest, "mpirun refuses to run as root", "has detected an attempt to run as root").
			then(fault.None, "Run as a user, with --no-container-remap-root under pyxis, or add --allow-run-as-root"),
		warn(fault.JobError, "the job cannot find the MPI library that it was built with",
			"libmpi.so*cannot open shared object",
			"libmpi_*cannot open shared object",
			"libmpifort*cannot open shared object",
			"libmpich*cannot open shared object").
			unless("(ignored)").
			then(fault.None, "Load that MPI's module in the job, on every node, or build the program again:  ldd PROGRAM | grep mpi"),
	}
}

func mpiFallbacks() []signature {
	return []signature{
		warn(fault.MPISetup, "Open MPI goes on without a plugin that it cannot load", "mca*component*unable to open*(ignored)").
			likely(
				"The plugin is for a network or GPU that the node lacks, and this is harmless",
				"The job needs it, and its library is missing, or two Open MPI installations are mixed:  ldd PLUGIN.so").
			fallback(),
		warn(fault.MPISetup, "Open MPI cannot use libfabric", "failed an OFI Libfabric library call").
			likely(
				"The node has no network for it. If the job went on, it used another. To leave it out:  export OMPI_MCA_mtl=^ofi",
				"The limit on locked memory is low, or the ranks have used up the adapter:  srun bash -c 'ulimit -l'",
				"FI_PROVIDER names a network that is not here, or it loads another libfabric:  fi_info -l").
			fallback(),
		warn(fault.MPISetup, "an MPI call failed",
			"*** An error occurred in MPI_",
			"Fatal error in PMPI_",
			"Fatal error in MPI_",
			"Fatal error in internal_",
			"MPICH ERROR [Rank").
			likely(
				"The program passed a wrong rank, count, buffer or communicator, if the error below names one",
				anotherRankDied,
				"It was built with another MPI than it runs with, or passes GPU memory to one without CUDA:  ldd PROGRAM | grep mpi",
				"The network failed, or ran out of resources:  slurmx doctor --fleet").
			fallback(),
		warn(fault.MPISetup, "Open MPI cannot open or lock a file for MPI-IO", "mca_sharedfp_*: Error", "mca_fbtl_posix_*: error").
			likely(
				"The folder is missing, full or closed to this user on one of the nodes",
				"The file system's locks or caching do not suit it, as on NFS. Try the other MPI-IO:  export OMPI_MCA_io=^ompio").
			fallback(),
		warn(fault.MPISetup, "MPICH, or an MPI built on it, failed a check of its own", "Assertion failed in file *src/*at line").
			likely(
				"It does not fit the launcher's PMI, the libfabric or the UCX that it runs with:  srun --mpi=list",
				"Another rank died first, or the program overwrote MPI's memory",
				"This release has a bug. Try another").
			fallback(),
		warn(fault.MPISetup, "UCX goes on without a device or transport that it was told to use",
			"UCX  WARN  network device*not available",
			"UCX  WARN  transport*not available").
			likely(
				"UCX_NET_DEVICES or UCX_TLS names one that this node lacks, or whose port is down:  ucx_info -d",
				"This UCX was built without it, as without CUDA or verbs, or the container lacks the device:  ucx_info -v").
			fallback(),
		warn(fault.MPISetup, "mpirun lost a rank's error message", "ORTE_ERROR_LOG: * in file *util/show_help.c").
			likely(
				"This Open MPI garbles them, as 4.1.6 can. To see it, run the job again with:  export OMPI_MCA_orte_base_help_aggregate=0",
				"The program and mpirun use different Open MPI or PMIx versions:  which mpirun; ldd PROGRAM").
			fallback(),
		warn(fault.MPISetup, "MPI's launcher reports an error",
			"ORTE_ERROR_LOG: ",
			"PRTE ERROR: ",
			"OPAL ERROR: ",
			"[mpiexec@*HYD",
			"An internal error has occurred in *RTE:",
			"[proxy:0:*HYD",
			"[proxy:0@*assert (",
			"[mpiexec@*Downstream from host*exited abnormally",
			"system msg for write_line failure").
			unless("launch arguments:"). // Intel MPI's debug output
			likely(
				"A rank or node died first. Look for an earlier error",
				"The nodes, or the program and mpirun, use different MPI or PMIx versions:  which mpirun; ldd PROGRAM",
				"It cannot write under TMPDIR, or cannot reach the other nodes").
			fallback(),
		warn(fault.MPISetup, "Open MPI goes on without a fast network or without CUDA",
			"was unable to find any relevant network interfaces",
			"attempted to open the following supporting CUDA").
			likely(
				"The node has no such adapter or GPU, as a login node, and this is harmless",
				"The container lacks the device or its libraries, or no driver is loaded. Inside the job:  ibv_devinfo; nvidia-smi").
			fallback(),
		warn(fault.MPISetup, "Open MPI cannot copy directly between the ranks on a node",
			"] Read *, expected *, errno = ",
			"Linux kernel CMA support was requested",
			"failed to open the /dev/knem device").
			likely(
				"The container or ptrace_scope forbids it. To go without:  export OMPI_MCA_btl_vader_single_copy_mechanism=none",
				"With errno 14, the program passed a wrong buffer, or GPU memory to an MPI without CUDA",
				"With errno 3, the other rank had died").
			fallback(),
		warn(fault.MPISetup, "Open MPI cannot handle the job's GPU memory",
			"The call to cuMem* failed",
			"The call to cuIpc* failed",
			"The call to cuEvent* failed",
			"The call to cuStream* failed").
			likely(
				"An earlier CUDA call failed, or the GPU's memory is full. Look for an earlier error",
				"The buffer is of a kind that cannot be shared, or the ranks do not see each other's GPUs. Try UCX:  mpirun --mca pml ucx").
			fallback(),
		warn(fault.MPISetup, "the Slingshot adapter is short of queues, or cannot map the job's memory",
			"cxil_map: write error",
			"OFI is failing to make progress").
			likely(
				"The job has too many messages or buffers in flight. Raise FI_CXI_DEFAULT_CQ_SIZE, or run fewer ranks on each node",
				"It cannot map GPU memory, as when libfabric loads another CUDA or ROCm than the job").
			fallback(),
		warn(fault.MPISetup, "libfabric's PSM3 provider cannot use an adapter",
			"PSM3 can't open nic unit",
			"Failed to modify UD QP to").
			likely(
				"It tried an adapter that is not Intel's. To leave it out:  export FI_PROVIDER=^psm3",
				memlockIsLow).
			fallback(),
	}
}

// launcherExits say less than srun does of how a task ended, so they come last.
func launcherExits() []signature {
	return []signature{
		warn(fault.JobExit, "an MPI rank's peer went away",
			"MPI communication peer process has unexpectedly",
			"mca_btl_tcp_frag_*failed").
			likely(
				"That rank crashed, or ran out of memory. Look for an earlier error in every rank's output",
				"Its node or the network failed, or MPI uses the wrong interface:  slurmx doctor --fleet"),
		warn(fault.JobExit, "torchrun was told to stop",
			"SignalException: Process*got signal",
			"death signal, shutting down workers").
			after(fault.JobTimeLimit).
			likely(
				"With signal 15, the job was cancelled, preempted or timed out, or another node's task failed:  sacct -j JOB",
				"With signal 1, its terminal closed, and nohup does not prevent that. Use sbatch or tmux"),
		// Open MPI 5 breaks its line before "signal". Intel MPI reports signal 9 for every rank that it ends, so that says nothing.
		warn(fault.JobError, "a process crashed",
			"signal 11 (Segmentation fault).",
			"EXIT STRING: Segmentation fault",
			"KILLED BY SIGNAL: 11 (Segmentation").
			after(fault.CUDAUnavailable).
			likely(
				"The program has a bug, or needs a larger stack:  ulimit -s",
				"It loads another MPI or other library than it was built with, or gives GPU memory to an MPI without CUDA:  ldd PROGRAM",
				"If it is on one node only, test that node:  slurmx validate {node}"),
		warn(fault.JobExit, "a process was killed", "signal 9 (Killed).", "EXIT STRING: Killed").
			after(fault.JobTimeLimit).
			likely(
				"It ran out of memory:  sacct -j JOB -o JobID,State,MaxRSS  On its node:  dmesg | slurmx explain -",
				"The job was cancelled or timed out, or another rank failed first"),
		warn(fault.JobExit, "an MPI rank ended with an error",
			"BAD TERMINATION OF ONE OF YOUR APPLICATION",
			"APPLICATION TERMINATED WITH THE EXIT STRING",
			": rank * died from signal",
			"one of the processes terminated badly",
			"application called MPI_Abort",
			"prterun noticed that process rank",
			"or more processes exited with non-zero status",
			"Primary job  terminated normally, but",
			"has exited due to process rank").
			likely(
				ranksFailed,
				"If it is signal 9, it ran out of memory, or was ended after another rank failed:  sacct -j JOB -o JobID,State,MaxRSS",
				"It was built with another MPI than the one that starts it:  ldd PROGRAM | grep mpi"),
		warn(fault.JobExit, "a rank of PyTorch or DeepSpeed ended with an error",
			"] exits with return code = ",
			"ProcessExitedException: process",
			"ProcessRaisedException").
			likely(
				ranksFailed,
				"If it is -9 or SIGKILL, it ran out of memory:  sacct -j JOB -o JobID,State,MaxRSS"),
		warn(fault.NCCLError, "a call between the job's ranks failed",
			"DistBackendError",
			"DistNetworkError",
			"DistStoreError",
			"NCCL operation nccl*failed",
			"RuntimeError: NCCL Error ").
			likely(
				anotherRankDied,
				"NCCL is missing, or does not fit the driver or the other ranks' NCCL. To see its error:  export NCCL_DEBUG=INFO",
				"Two ranks use one GPU, or the ranks cannot reach each other. Check MASTER_ADDR and NCCL_SOCKET_IFNAME",
				"A GPU or link failed:  slurmx doctor --fleet").
			fallback(),
	}
}
