package explain

import "slurmx/internal/fault"

// requestLines are Slurm's answers to a job or command that it will not run.
func requestLines() []signature {
	return []signature{
		warn(fault.JobRequest, "the user may not use this account, QOS or partition",
			"Invalid account or account/partition",
			"Invalid qos specification",
			"Job's QOS not permitted",
			"Job's account not permitted",
			"User's group not permitted",
			"(AccountNotAllowed)",
			"Reason=AccountNotAllowed",
			"JobId=* has invalid account",
			"Invalid or unknown association",
			"Invalid wckey specification",
			"doesn't have a default account",
			"doesn't have access to it's default qos",
			"(InvalidAccount)",
			"Reason=InvalidAccount",
			"(InvalidQOS)",
			"Reason=InvalidQOS",
			"Reason=QOSNotAllowed",
			"_job_create: invalid account or partition").
			likely(
				"The job names the wrong one, or none. See the user's:  sacctmgr show assoc user=USER; scontrol show partition",
				"The user was never added:  sacctmgr add user USER account=ACCOUNT",
				"The user is new, and slurmctld has not heard of it from slurmdbd or the directory:  systemctl restart slurmctld").
			apart(),
		warn(fault.JobRequest, "the account is not in this cluster's accounting",
			"account*doesn't exist on cluster",
			"This account '*' doesn't exist").
			then(fault.None, "Add it first:  sacctmgr add account ACCOUNT cluster=CLUSTER"),
		warn(fault.JobRequest, "Slurm refuses or holds the job for an account or QOS limit",
			"Job violates accounting/QOS policy",
			"(AssocGrp",
			"(AssocMax",
			"Reason=AssocGrp",
			"Reason=AssocMax",
			"Reason=QOS",
			"QOSMaxWall",
			"QOSGrpCpu",
			"QOSGrpGRES",
			"QOSGrpMem",
			"QOSGrpNode",
			"QOSGrpJobs",
			"QOSMaxMem",
			"QOSMaxSubmit",
			"QOSMaxCpu",
			"QOSMaxGRES",
			"QOSMaxJobs",
			"QOSMaxNode",
			"QOSMinGRES",
			"QOSMinMem",
			"QOSMinNode",
			"QOSMaxBilling",
			"QOSGrpBilling",
			"QOSGrpWall",
			"QOSGrpSubmit",
			"(QOSResourceLimit)",
			"(QOSUsageThreshold)",
			"(AssociationJobLimit)",
			"(MaxCpuPerAccount)",
			"(MaxGRESPerAccount)",
			"(MaxJobsPerAccount)",
			"(MaxNodePerAccount)",
			"MaxSubmitJobsPerAccount",
			"AssocMaxWallDuration",
			"AssocGrpCPUMinutesLimit",
			"AssocGrpBillingMinutes",
			"QOSMinCpu",
			"AssocMaxSubmitJobLimit",
			"AssocGrpSubmitJobsLimit").
			then(fault.None, "Compare the job's time and size, and the user's other jobs, with the limits:  "+
				"sacctmgr show assoc user=USER; sacctmgr show qos"),
		warn(fault.JobRequest, "the job depends on one that did not end as --dependency asks", "DependencyNeverSatisfied").
			then(fault.None, "See how that job ended, with sacct. Then cancel this one, or release it:  "+
				"scontrol update job=JOB dependency="),
		warn(fault.JobRequest, "Slurm refuses the job's --dependency", "Job dependency problem", "Circular job dependency").
			then(fault.None, "Give it only ids, as sbatch --parsable prints them, of other jobs that Slurm still knows. "+
				"It forgets a job MinJobAge after its end"),
		warn(fault.JobRequest, "the job array is malformed, or has an index that is too high", "Invalid job array specification").
			then(fault.None, "Write --array as 0-9, 1,3,5 or 0-99%10, with no empty variable in it, "+
				"and keep every index below this:  scontrol show config | grep MaxArraySize"),
		warn(fault.JobRequest, "the job cannot use the reservation that it names",
			"Access denied to requested reservation",
			"(ReservationDeleted)",
			"Reason=ReservationDeleted",
			"Requested reservation is invalid",
			"Requested reservation not usable now").
			then(fault.None, "Compare its name, times and users with:  scontrol show reservation"),
		warn(fault.JobRequest, "the job's partition is closed",
			"Required partition not available",
			"(PartitionDown)",
			"Reason=PartitionDown",
			"(PartitionInactive)",
			"Reason=PartitionInactive",
			"Partition in DOWN state",
			"System submissions disabled").
			then(fault.Wait, "See which are up:  sinfo -s"),
		warn(fault.JobRequest, "the step does not fit in its job",
			"Unable to create step*More processors requested",
			"Unable to create step*Requested node configuration is not available",
			"Memory required by task is not available",
			"Unable to create step*Requested nodes are busy",
			"Cannot request more threads per core than the job",
			"SLURM_JOB_NUM_NODES environment variable conflicts",
			"srun: error: Allocation failure of",
			"Job step's --cpus-per-task value exceeds that of job",
			"Step requested GRES*not found in the job",
			"Insufficient GRES available in allocation",
			"Only allocated * nodes asked for",
			"Unable to create step*Invalid generic resource",
			"Unable to create step*Invalid Trackable",
			"Unable to create step*Node count specification",
			"Unable to create job step*More processors",
			"Unable to create job step*Requested node configuration").
			likely(
				"srun's options, or inherited SLURM_ variables, ask for more CPUs, memory, GPUs or nodes:  scontrol show job JOB",
				"Other steps of the job hold them. Give each its share with --exact and --mem, or use --overlap",
				"--nodelist, --constraint or the GPU type is not what the job has",
				"srun runs inside an old or another job:  echo $SLURM_JOB_ID"),
		warn(fault.JobRequest, "a step waits for resources that another step of the same job holds",
			"step creation temporarily disabled, retrying (Requested nodes are busy",
			"step creation still disabled, retrying (Requested nodes are busy").
			then(fault.None, "Nothing, if it starts in the end. "+
				"To run steps side by side, give each its share with --exact and --mem, or use --overlap").
			fallback(),
		warn(fault.JobRequest, "a step waits to start",
			"step creation temporarily disabled, retrying",
			"step creation still disabled, retrying").
			likely(
				"Another step of the job holds its resources or ports. Give each its share with --exact and --mem, or use --overlap",
				"The job's prolog is still running, the job is suspended, or slurmctld is busy:  scontrol show job JOB").
			fallback(),
		warn(fault.JobRequest, "srun --pty has no terminal", "Not using a pseudo-terminal, disregarding --pty").
			then(fault.None, "Run it from a terminal, or with ssh -t. In a script or a notebook, leave out --pty").
			fallback(),
		warn(fault.JobRequest, "srun looks for a job that has ended",
			"Unable to confirm allocation for job",
			"Unable to create step*already completing or completed",
			"Unable to create job step*already completing or completed",
			"Unable to create step*Invalid job id",
			"srun: error: Slurm job * has expired").
			unless("timed out", "debug").
			after(fault.SlurmctldDown, fault.AuthRejected, fault.JobTimeLimit, fault.JobNodeFailure).
			likely(
				"This shell is left from an old allocation. Leave it, or:  unset SLURM_JOB_ID SLURM_JOBID",
				"The job reached its time limit, was cancelled, or its script ended without waiting for srun:  sacct -j JOB"),
		warn(fault.JobRequest, "the job has started as many steps as Slurm allows", "Step limit reached for this job").
			then(fault.None, "Run srun less often in one job, or raise MaxStepCount in slurm.conf"),
		warn(fault.JobRequest, "this site wants a time limit or a size for every job",
			"Time limit specification required",
			"Job size specification needs to be provided").
			then(fault.None, "Add --time, and --nodes or --ntasks"),
		warn(fault.JobRequest, "--nodelist names more nodes than --nodes allows, so srun drops some",
			"Required nodelist includes more nodes than permitted").
			then(fault.None, "Name each node once, or raise --nodes. To choose among several, use --constraint or --exclude"),
		warn(fault.JobRequest, "the job asks for what no node or partition offers",
			"Requested node configuration is not available",
			"Invalid generic resource (gres) specification",
			"Invalid partition name specified",
			"invalid partition specified",
			"Memory specification can not be satisfied",
			"More processors requested than permitted",
			"Node count specification invalid",
			"Requested time limit is invalid",
			"PartitionTimeLimit",
			"Requested partition configuration not available",
			"Requested nodes not in this partition",
			"CPU count per node can not be satisfied",
			"Temporary disk specification can not be",
			"Invalid Trackable RESource",
			"Invalid license specification",
			"Invalid feature specification",
			"No partition specified or system default",
			"JobId=* never runnable",
			"(MaxMemPerLimit)",
			"Reason=MaxMemPerLimit",
			"Task count specification invalid",
			"Task distribution specification invalid",
			"BadConstraints",
			"PartitionNodeLimit",
			"(PartitionConfig)",
			"Reason=PartitionConfig",
			"CPU count specification invalid",
			"Invalid GRES specification").
			likely(
				"It asks for more CPUs, memory, GPUs, nodes or time than the partition has, or misspells a name:  "+
					"sinfo -o '%P %D %c %m %G %l %f'",
				"It went to the default partition, breaks a rule of the site that the line before names, "+
					"or a variable adds to it:  env | grep -E '^(SBATCH|SLURM)_'",
				"slurm.conf lacks the nodes' RealMemory, Gres, GresTypes or features, or a default partition",
				"The nodes that would fit are down, or have not registered what they have:  sinfo -R"),
		warn(fault.JobRequest, "sbatch read an empty script", "Batch script is empty", "Batch script contains only whitespace").
			likely(
				"No script was named, or what should have written it failed",
				"It was written a moment before, and a shared file system did not show it yet, or is full"),
		warn(fault.JobRequest, "Slurm refuses this user", "Access/permission denied").
			likely(
				"The job is another user's, or only an admin may do this",
				"The partition does not allow this user or submitting host:  scontrol show partition",
				"The site's job_submit plugin refuses it, or the reservation is not this user's"),
		warn(fault.JobRequest, "X11 cannot be forwarded",
			"X11 forwarding not available",
			"No DISPLAY variable set",
			"Cannot forward to local display",
			"Error parsing DISPLAY environment variable",
			"Problem running xauth command",
			"Xauthority setup failed",
			"Error setting up X11 forwarding from remote",
			"Could not get x11 forwarding display",
			"error: *x11_get_xauth",
			"X11 port forwarding setup failed").
			likely(
				"The login has no forwarded display. Log in with:  ssh -X",
				"PrologFlags in slurm.conf lacks X11",
				"xauth is not installed, or cannot write to the user's home"),
		warn(fault.JobRequest, "the GPU option needs select/cons_tres", "Requested GRES option unsupported by configured SelectType").
			then(fault.None, "Ask with --gres, or set SelectType=select/cons_tres in slurm.conf"),
		warn(fault.JobRequest, "no nodes were free in the time that --immediate allows",
			"salloc: error: Unable to allocate resources: Connection timed out",
			"Unable to allocate resources: Requested nodes are busy",
			"Immediate execution impossible").
			then(fault.Wait, "Try again, or wait longer. See what is free:  sinfo"),
		warn(fault.JobRequest, "the job's GPU options contradict its task or node counts", "Failed to validate job spec").
			then(fault.None, "Correct the options that the error names"),
		warn(fault.JobRequest, "the job waits for nodes that are down, drained or reserved",
			"ReqNodeNotAvail",
			"Required node not available").
			then(fault.Wait, "See why they are out, or whether the job would run into a reservation:  "+
				"sinfo -R; scontrol show reservation"),
		warn(fault.JobRequest, "the job waits for nodes", "Nodes required for job are DOWN", "Nodes_required_for_job_are_DOWN").
			withRemedy(fault.Wait).
			likely(
				"They are up, and are kept for waiting jobs of another partition that shares them:  squeue --start",
				"They are down, drained or still powering up:  sinfo -R"),
	}
}
