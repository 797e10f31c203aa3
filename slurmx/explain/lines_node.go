package explain

import "slurmx/internal/fault"

const cannotRunAdvice = "On {node}, check that its full path in slurm.conf exists, run chmod +x on it, then:  " +
	"scontrol update nodename={node} state=resume"

// nodeLines are what the controller says of a node. sinfo -R cuts a reason to 20 characters.
func nodeLines() []signature {
	unkillable := []string{
		"They are stuck in a file system or the GPU driver, if ps on {node} still shows them in state D:  slurmx reboot {node}",
		"They were only slow to exit. Raise UnkillableStepTimeout, and resume the node",
		"If every job ends so, Slurm cannot track its processes, as in a container. Check ProctrackType and cgroup.conf",
	}
	silent := []string{
		"slurmd is stopped, or the node is down or hung:  slurmx doctor --controller",
		"A firewall blocks slurmd's port, or NodeAddr or DNS gives a wrong address:  scontrol show node {node}",
		"Its munge key, clock or Slurm version is not the controller's",
	}
	nodeLosses := []string{
		"The node crashed, rebooted or lost its network, or slurmd stopped:  slurmx why {node}",
		"The cloud took it back, or could not start it",
		"An admin or a health check set it down:  sinfo -R",
	}
	return []signature{
		warn(fault.NodeRecovering, "marked for HyperPod's own recovery", "Action:Reboot", "Action:Replace"),
		fail(fault.RebootStuck, "the node did not come back from a reboot within ResumeTimeout",
			"reboot timed out",
			"State=*REBOOT_ISSUED*NOT_RESPONDING",
			"state: *REBOOT_ISSUED*NOT_RESPONDING").
			likely(
				"It hangs as it shuts down or boots. Reboot it through the cloud or its BMC:  slurmx reboot {node}",
				"It is up, but slurmd did not start, or it needs longer than ResumeTimeout",
				"RebootProgram failed, so it never rebooted. On {node}:  uptime"),
		warn(fault.RebootStuck, "a reboot was issued; it is stuck only if that was over 10 minutes ago", "reboot issued").
			then(fault.Reboot, "If it is not back by then, reboot it through the cloud or its BMC:  slurmx reboot {node}"),
		warn(fault.RebootPending, "a reboot waits for the node's jobs to end",
			"Reason=Reboot ASAP",
			"Reason=reboot requested").
			then(fault.Wait, "See what still runs:  squeue -w {node}"),
		fail(fault.NodeGRES, "slurmd registered none of the GPUs that slurm.conf gives the node",
			"count reported lower than configured (0 <",
			"gres/*count too low (0 <").
			withRemedy(fault.Fix).
			likely(
				"slurmd started before the driver. On {node}, once nvidia-smi -L lists the GPUs:  systemctl restart slurmd",
				"gres.conf is missing, has no line for the node, or names another type:  slurmd -G",
				"The driver does not load, or the GPUs have failed:  slurmx doctor --node"),
		fail(fault.NodeGRES, "slurmd registered fewer GPUs than slurm.conf says",
			"Setting node {node} state to*gres/*count",
			"gres/*count reported lower",
			"gres/gpu count repor",
			"gres/*count too low").
			likely(
				"A GPU is lost, if nvidia-smi -L on {node} lists too few:  slurmx reboot {node}",
				"gres.conf, or Gres= in slurm.conf, has the wrong count or type, or this Slurm was built without NVML:  slurmd -G",
				"slurmd started before all GPUs or MIG instances were there:  systemctl restart slurmd"),
		fail(fault.NodeInvalid, "the node reports less memory than its RealMemory",
			"Node {node} has low real_memory",
			"Setting node {node} state to*Low RealMemory",
			"Low RealMemory").
			then(fault.Fix, "Unless it has lost memory, set RealMemory a little below what this prints on the node, "+
				"reconfigure, and resume it:  slurmd -C"),
		fail(fault.NodeInvalid, "the node's CPUs or disk are not what the controller expects",
			"Node {node} has low socket",
			"Node {node} has low cpu count",
			"Node {node} has low tmp_disk",
			"Setting node {node} state to*Low ",
			"Low socket*core*thre",
			"Reason=Low CPUs",
			"Low TmpDisk",
			"Bad core count",
			"CoreSpec differ").
			then(fault.Fix, "Make the node's line in slurm.conf match what slurmd -C prints there. "+
				"Then restart slurmctld and slurmd, and resume the node"),
		fail(fault.NodeInvalid, "the controller does not know the topology that slurmd names",
			"Setting node {node} state to*Failed to set topology",
			"Failed to set topology").
			then(fault.Fix, "Correct Topology= in slurmd's --conf. If the reason quotes another setting, "+
				"an empty Topology= has swallowed it"),
		fail(fault.NodeInvalid, "the node lacks features that the controller has as active", "Reported active features*are not a superset").
			then(fault.Fix, "On {node}, check what the programs in helpers.conf print"),
		fail(fault.NodeInvalid, "RestrictedCoresPerGPU does not fit the node's GPUs",
			"RestrictedCoresPerGPU: We can't restrict",
			"RestrictedCoresPerGPU=* but").
			then(fault.Fix, "Lower or delete it in the node's line, or give each GPU its Cores= in gres.conf"),
		warn(fault.NodeHeld, "slurm.conf starts the node out of service", "Reason=Set in slurm.conf", "Set in slurm.conf   ").
			then(fault.Fix, "Delete State= from the node's line, then:  scontrol update nodename={node} state=resume").
			apart(),
		warn(fault.NodeHeld, "Slurm drained the node because its energy plugin gets no readings", "Cannot collect energ").
			then(fault.Fix, "Fix IPMI or AcctGatherEnergyType, then:  scontrol update nodename={node} state=resume").
			apart(),
		warn(fault.NodeHeld, "Slurm drained the node because its switch plugin could not clean up after a job", "switch_g_job_postfin").
			then(fault.Fix, "Read the plugin's error in slurmd's log, then:  scontrol update nodename={node} state=resume").
			apart(),
		fail(fault.SlurmVersion, "the controller cannot read the GRES that slurmd sent", "Could not unpack gre").
			likely(
				"The node runs another Slurm version:  slurmd -V",
				"GresTypes differs between their copies of slurm.conf"),
		fail(fault.NodeRefused, "the controller refuses the node's registration",
			"_slurm_rpc_node_registration node={node}: Invalid argument",
			"Setting node {node} state to INVAL").
			likely(
				"It has fewer CPUs or less memory than its line in slurm.conf says. Its Reason says which:  scontrol show node {node}",
				"Its GPUs are not those in slurm.conf and gres.conf. On {node}:  slurmd -G"),
		fail(fault.NodeUnkillable, "a step's processes survived SIGKILL for UnkillableStepTimeout",
			"TERMINATED ON {node} AT*NOT ENDING WITH SIGNALS",
			"node {node} reason set to: Kill task failed").
			likely(unkillable...),
		fail(fault.NodeUnkillable, "a step's processes survived SIGKILL for UnkillableStepTimeout",
			"Kill task failed",
			"Unable to destroy container*in cgroup plugin, giving up").
			likely(unkillable...),
		warn(fault.NodeCompleting, "a finished job is slow to leave COMPLETING",
			"Resending TERMINATE_JOB request*Nodelist={node}").
			then(fault.Wait, "See whether it is still there:  squeue -t CG"),
		fail(fault.NodeRebooted, "the node rebooted unexpectedly", "Node {node} unexpectedly rebooted").
			unless("node unexpectedly"),
		fail(fault.NodeRebooted, "the node rebooted unexpectedly", "Node unexpectedly re"),
		fail(fault.PrologSlow, "a prolog or epilog took too long, or was killed",
			"Prolog hung on node {node}",
			"REQUEST_LAUNCH_PROLOG notification failed",
			"prolog*timeout after",
			"epilog*timeout after",
			"prolog*poll timeout",
			"epilog*poll timeout",
			"prolog killed by signal",
			"epilog killed by signal").
			likely(
				"A script is slow. Move its tests to HealthCheckProgram, or raise the timeout:  "+
					"scontrol show config | grep -iE 'prolog|epilog'",
				"It waits for a file system, the user directory or the GPU driver. On {node}:  slurmx doctor --node",
				"The job was cancelled meanwhile, or the node and the controller could not reach each other"),
		fail(fault.PrologError, "the controller's prolog failed, so the job did not start",
			"PrologSlurmctld failed",
			"prolog_slurmctld JobId*exit status",
			"prolog_slurmctld job*exit status").
			then(fault.Fix, "On the controller, run it by hand as SlurmUser. To find it:  scontrol show config | grep PrologSlurmctld"),
		fail(fault.PrologError, "Slurm cannot run the task's prolog or epilog",
			"task_prolog can not be executed",
			"task_epilog can not be executed",
			"Could not run slurm task_prolog").
			likely(
				"The step runs in a container, which lacks the script. Mount it there, as in /etc/enroot/mounts.d",
				"It is missing on {node}, or the job's user may not read and run it:  namei -l FILE"),
		fail(fault.PrologError, "Slurm cannot run the prolog",
			"prolog can not be executed",
			"prolog is not *fully qualified pathname",
			"Unable to create list of paths").
			unless("epilog: unable").
			then(fault.Fix, cannotRunAdvice),
		fail(fault.EpilogError, "Slurm cannot run the epilog",
			"epilog can not be executed",
			"epilog is not *fully qualified pathname",
			"epilog: Unable to create list of paths").
			then(fault.Fix, cannotRunAdvice),
		scriptFailure(fault.PrologError, "the prolog itself fails", "prolog failed: rc:* output:"),
		scriptFailure(fault.EpilogError, "the epilog fails", "epilog failed: rc:* output:"),
		scriptFailure(fault.PrologError, "the prolog itself fails",
			"failed on node {node}: Job prolog failed",
			"Prolog failure on node {node}",
			"Prolog or job env setup failure on node {node},"),
		scriptFailure(fault.PrologError, "the prolog itself fails",
			"prolog failed",
			"Prolog error",
			"Prolog/Epilog failure",
			"Prolog launch failure").
			unless("taskprolog failed"),
		fail(fault.PrologError, "the task's prolog failed, which ends the task and does not drain the node", "TaskProlog failed").
			then(fault.Fix, "Run it by hand as the job's user, in the job's container if it has one. To find it:  "+
				"scontrol show config | grep TaskProlog"),
		fail(fault.PrologError, "slurmd could not set the job up on the node", "Job env setup error").
			likely(
				"Its extern step, cgroup or private /tmp could not be made. On {node}:  journalctl -u slurmd | slurmx explain -",
				"The node does not know the user, or a SPANK plugin or X11 forwarding failed. The same log says which"),
		scriptFailure(fault.EpilogError, "the epilog fails",
			"epilog error on {node},",
			"Epilog failure on host {node},",
			"epilog error*Node={node} Err="),
		scriptFailure(fault.EpilogError, "the epilog fails", "epilog failed", "Epilog error"),
		fail(fault.DiskSpace, "slurmd's spool folder is full", "SlurmdSpoolDir is fu"),
		fail(fault.CloudLaunch, "the node did not join within ResumeTimeout",
			"node {node} not resumed by ResumeTimeout",
			"ResumeTimeout reache").
			likely(
				"ResumeProgram could not create it, for a quota, capacity or permission. Read that program's log on the controller",
				"It booted, but a boot script or slurmd failed. Get its cloud-init-output and slurmd logs, then:  slurmx explain FILES",
				"It needs longer to boot than ResumeTimeout"),
		fail(fault.CloudLaunch, "ResumeProgram or SuspendProgram failed",
			"power_save: program exit status of",
			"power_save: program signaled",
			"resumeprog exit status",
			"suspendprog exit status").
			likely(
				"The cloud or BMC refused it, for a quota, capacity or permission. Read that program's log on the controller",
				"It does not work as SlurmUser, with no PATH or credentials. Try:  sudo -u slurm env -i PROGRAM NODE"),
		warn(fault.SiteCheck, "HealthCheckProgram failed, or could not run",
			"health_check failed: rc:",
			"health_check killed by signal",
			"error: execve(*/nhc): ",
			"health_check didn't run").
			then(fault.Fix, "On {node}, run it by hand. Slurm kills it after 60 seconds:  scontrol show config | grep HealthCheck").
			fallback(),
		passed(fault.NodeUnresponsive, "Node {node} now responding", "node {node} returned to service"),
		fail(fault.NodeUnresponsive, "the node is not responding to Slurm",
			"error: Nodes {node} not responding",
			"Node {node} not responding, setting DOWN",
			"reason set to: Not responding",
			"Reason=Not responding",
			"Not responding   ",
			"Not responding slurm",
			"Not responding root",
			"(null) Not responding").
			likely(silent...),
		warn(fault.NodeUnresponsive, "the node does not answer the controller", "State=*NOT_RESPONDING").
			unless("power", "reboot").
			likely(silent...),
		warn(fault.NodeCompleting, "a job is ending, which is a fault only if it lasts", "State=*COMPLETING").
			then(fault.Wait, "See whether it is still there:  squeue -t CG"),
		fail(fault.JobNodeFailure, "a job ended because one of its nodes failed",
			"Killing JobId*on failed node {node}",
			"requeue job*due to failure of node {node}",
			"Node failure on {node}",
			"Job killed due node failure",
			"DUE TO NODE FAILURE").
			likely(nodeLosses...),
		warn(fault.JobNodeFailure, "Slurm shows a job that lost one of its nodes",
			append(endedAs("NODE_FAIL"), "JobState=NODE_FAIL", " NODE_FAIL      ", " (NodeDown)", "Reason=NodeDown")...).
			likely(nodeLosses...).
			fallback(),
		fail(fault.UserUnknown, "Slurm cannot look up a user, or refuses the id",
			"User not found on host",
			"getpwuid*uid not found",
			"cannot find name for user ID",
			"fetch_identity() failed",
			"Error generating job credential",
			"slurm_getpwuid_r*failed",
			"Failed to look up username for uid",
			"slurm_cred_create failure for",
			"Missing UNIX group in the system",
			"credential for invalid group nobody",
			"Could not look up user home directory",
			"failed to init group cache entry",
			"Missing UNIX user in the system",
			"There is no uid for user",
			"credential for invalid user nobody",
			"Couldn't determine user account information",
			"Invalid user id",
			"No user exists for uid").
			unless("slurm_update error", "slurm_reconfigure error", "scancel", "slurm_suspend").
			likely(
				"The user is not on this host, or has another id here than on the controller. On each:  id USER",
				"SSSD or LDAP is down or slow:  systemctl status sssd",
				"The command acts for another user, which only an admin may do"),
	}
}
