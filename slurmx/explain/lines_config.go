package explain

import "slurmx/internal/fault"

func configLines() []signature {
	return []signature{
		fail(fault.SlurmConfigMissing, "slurm.conf is missing or unreadable on this host",
			"slurm.conf: No such file or directory",
			"s_p_parse_file: unable to stat*slurm.conf",
			"s_p_parse_file: cannot stat*slurm.conf",
			"s_p_parse_file: unable to read*slurm.conf").
			after(fault.MountMissing, fault.NetworkMount).
			then(fault.Fix, "Copy it to that path, mount the file system that holds it, or point SLURM_CONF at it. "+
				"Every user must be able to read it:  namei -l FILE"),
		fail(fault.SlurmConfigMissing, "systemd did not start the daemon, since slurm.conf is not where its unit looks",
			"ConditionPathExists=*slurm.conf was not met").
			after(fault.MountMissing, fault.NetworkMount).
			then(fault.Fix, "Copy slurm.conf to that path, or mount the file system that holds it. "+
				"On a configless node, clear ConditionPathExists= instead:  systemctl edit slurmd"),
		fail(fault.SlurmConfigMissing, "this host could not fetch slurm.conf from the controller",
			"Rejected request as configless is disabled",
			"ConfigLess mode is disabled",
			"failed to fetch remote configs").
			after(fault.MungeKey, fault.MungeDown, fault.AuthKey, fault.ClockSkew, fault.SlurmVersion, fault.SlurmHostname).
			likely(
				"slurmctld is down, or --conf-server names the wrong host. On the controller:  slurmx doctor --controller",
				"The controller's SlurmctldParameters lacks enable_configless",
				"The controller refuses this host's key, clock or version:  slurmx doctor --node"),
		fail(fault.SlurmConfigMissing, "this host has no slurm.conf; Slurm asks DNS only as a last resort",
			"Could not establish a configuration source",
			"DNS SRV lookup failed",
			"resolve_ctls_from_dns_srv: res_nsearch").
			after(fault.MountMissing, fault.NetworkMount, fault.AuthKey).
			likely(
				"slurm.conf was deleted, was never copied here, or is on a file system that is not mounted. Put it back",
				"It is in another folder than this Slurm was built for:  export SLURM_CONF=FILE",
				"The cluster is configless, and slurmd or sackd is not running here with --conf-server",
				"This host is not part of a Slurm cluster, or the command is not the cluster's own, as from conda:  type -a sinfo"),
		fail(fault.SlurmConfigMissing, "slurmd has no slurm.conf, and could not fetch one",
			"failed to load configs. Retrying",
			"_establish_configuration: failed to load configs").
			after(fault.MungeKey, fault.MungeDown, fault.AuthKey, fault.ClockSkew, fault.SlurmVersion, fault.SlurmHostname).
			likely(
				"slurmctld is down, lacks enable_configless, or is not the host that --conf-server names:  slurmx doctor --controller",
				"The cluster is not configless, and slurm.conf is missing here or was not mounted yet",
				"The controller refuses this host's key, clock or version:  slurmx doctor --node"),
		warn(fault.SlurmSetting, "a setting is obsolete or repeated, and ignored",
			"The option*is defunct",
			"since SlurmctldHost is set",
			"option is obsolete, please remove",
			"JobContainerType has been replaced with",
			"has been renamed to BcastParameters",
			"parameter has moved to CommunicationParameters",
			"Ignoring obsolete",
			"specified more than once, latest").
			then(fault.Fix, "Delete or replace it in the file that has it, such as slurm.conf, cgroup.conf or slurmdbd.conf").
			incidental(),
		fail(fault.SlurmConfig, "one of Slurm's config files is missing or unreadable",
			"s_p_parse_file: cannot stat",
			"s_p_parse_file: unable to").
			then(fault.Fix, "Create the file that the error names, or let the daemon's user read it, "+
				"or correct the Include line that names it:  namei -l FILE"),
		fail(fault.SlurmConfig, "a Slurm config file has a key that this program does not know", "Parsing error at unrecognized key").
			unless("debug:"). // each MPI plugin says so of the others' keys in mpi.conf
			likely(
				"The key is misspelt, or a later Slurm release has removed it:  slurmx lint SLURM_CONF",
				"The file is right, and this program or its libslurm is of another release than the controller:  sinfo -V; ldd PROGRAM"),
		fail(fault.SlurmConfig, "a Slurm config file has an error",
			"Parse error in file * line ",
			"Duplicated NodeHostName",
			"Duplicated NodeName",
			"Invalid node names in partition",
			"duplicate entry for partition",
			"ClusterName needs to be specified",
			"Unable to establish controller machine",
			"Unable to establish controller port",
			"not allowed with NodeName=DEFAULT",
			"Failed to parse nodeline",
			"Bad value for SelectTypeParameters",
			"No SlurmctldHost defined",
			"fatal: Bad value",
			"has an invalid*please check your configuration",
			"PrologFlags invalid",
			"fatal: No NodeName",
			"No NodeName information available",
			"slurmdbd is required to run with TRES",
			"Could not open/read/parse",
			"something wrong with opening/reading conf",
			"\"Include\" failed in file",
			"Parse error in data for key",
			"Bad SelectTypeParameter",
			"PreemptType and PreemptMode values incompatible",
			"PreemptMode=SUSPEND requires GANG",
			"Duplicate SlurmctldHost records",
			"AccountingStorageEnforce invalid",
			"Invalid parameter for AccountingStorageEnforce",
			"You can not have AccountingStorageEnforce set",
			"DebugFlags invalid",
			"Unknown tres type",
			"MaxNodeCount only compatible with",
			"overlaps with an existing NodeName",
			"only permitted in SlurmDBD",
			"Use of FrontendName in slurm.conf",
			"Slurm does not support glob parsing",
			"Bad TaskPluginParam",
			"At least as many NodeAddr are required",
			"Invalid SelectTypeParameter").
			unless("debug:").
			then(fault.Fix, "Correct the line or file that the error names. A key may be misspelt, "+
				"or be from another Slurm release:  slurmx lint SLURM_CONF"),
		warn(fault.JobRequest, "the job's options conflict or are malformed",
			"srun: fatal: *mutually exclusive",
			"sbatch: fatal: *mutually exclusive",
			"salloc: fatal: *mutually exclusive",
			"srun: error: *mutually exclusive",
			"sbatch: error: *mutually exclusive",
			"salloc: error: *mutually exclusive",
			"srun: fatal: Invalid",
			"sbatch: fatal: Invalid",
			"salloc: fatal: Invalid",
			"fatal: Inconsistent values set",
			"fatal: cpus-per-task set by two different",
			"fatal: cpus_per_task set by two different",
			"fatal: No command given to execute").
			unless("invalid user id").
			then(fault.None, "Correct them. A job submitted from within another inherits its options:  env | grep ^SLURM_"),
		fail(fault.SlurmConfig, "a Slurm config file has an error",
			"slurm*: fatal: Invalid",
			"] fatal: Invalid",
			"fatal: Invalid combination",
			"fatal: Invalid parameter",
			"fatal: Invalid state",
			"fatal: Invalid Port",
			"fatal: PrologFlags",
			"fatal: StorageType",
			"Unable to process slurm.conf file",
			"fatal: * has been removed").
			unless("invalid reference", "invalid refspec", "invalid object", "invalid path", "invalid gitfile",
				"invalid upstream", "invalid branch", "invalid user id", "sacct: ", "please use alloc", "please use req", "fatal: --"),
		fail(fault.SlurmConfig, "select/linear no longer works with a topology", "select/linear with topology/tree is not supported").
			then(fault.Fix, "Set SelectType=select/cons_tres in every slurm.conf, then restart slurmctld and slurmd"),
		fail(fault.SlurmConfig, "two plugins both enforce the jobs' memory", "memory is being constrained by both TaskPlugin cgroup").
			then(fault.Fix, "Take OverMemoryKill out of JobAcctGatherParams in slurm.conf"),
		fail(fault.SlurmConfig, "a setting needs PrologFlags=Contain",
			"PrologFlags=Contain is required",
			"not supported without PrologFlags=contain").
			then(fault.Fix, "Add Contain to PrologFlags in every slurm.conf, then restart slurmctld and slurmd"),
		fail(fault.SlurmConfig, "the topology file is missing, has an error, or does not match the nodes",
			"fatal:*topology.conf",
			"fatal:*topology.yaml",
			"Failed to initialize topology plugin",
			"Switch configuration*has invalid child",
			"has both child switches and nodes",
			"Invalid hostnames in switch configuration",
			"Topology information contains no switch",
			"Invalid node name*in switch config",
			"Invalid node topology specified",
			"No switches configured").
			then(fault.Fix, "Create or correct it, beside slurm.conf, or delete TopologyPlugin:  slurmx lint SLURM_CONF"),
		fail(fault.SlurmConfig, "the topology has no place for the job", "Requested topology configuration is not available").
			likely(
				"TopologyPlugin is set, and the topology file is missing or lacks these nodes:  "+
					"scontrol show topology; slurmx lint SLURM_CONF",
				"The job asks for more nodes than one switch or block joins, or for a --segment that does not fit"),
		warn(fault.SlurmConfig, "the topology file leaves nodes out, or does not join them all",
			"Blocks lack access to*nodes",
			"switches lack access to*nodes",
			"TOPOLOGY: no switch can reach all nodes").
			then(fault.Fix, "Add the nodes, or a switch above the others. If they are apart on purpose, no job will span them").
			incidental(),
		warn(fault.SlurmConfig, "the topology file has some nodes under several switches", "Multiple leaf switches contain nodes").
			then(fault.Fix, "List each node under one switch in topology.conf, unless it really has several").
			incidental().
			apart(),
		fail(fault.SlurmConfig, "a Slurm config file cannot be used", "Unable to process configuration file").
			after(fault.SlurmPermissions, fault.SlurmHostname).
			then(fault.Fix, "The error just before this line says why. If you do not have it:  slurmx lint SLURM_CONF"),
		fail(fault.SlurmConfigDrift, "slurm.conf differs from the controller's",
			"Node {node} appears to have a different slurm.conf").
			likely(
				"The file was changed, even if it is shared, and some daemons still have the old one:  scontrol reconfigure",
				"The node's copy, or a file that it includes, differs. Compare on both:  sha256sum SLURM_CONF",
				"The node boots from an image with an old copy. If they differ on purpose, set DebugFlags=NO_CONF_HASH"),
		warn(fault.SlurmSetting, "UnkillableStepTimeout is short; this is a start-up notice, and no task failed to die",
			"UnkillableStepTimeout must be at least").
			then(fault.Fix, "Set UnkillableStepTimeout to at least 5 times MessageTimeout in slurm.conf, then:  scontrol reconfigure"),
		warn(fault.SlurmSetting, "a node's CPUs, sockets, cores and threads in slurm.conf do not multiply out",
			"not multiple of core count",
			"CPUs=*match Sockets",
			"CPUs=*match no Sockets").
			then(fault.Fix, "Copy the node's line from what this prints on the node:  slurmd -C"),
		warn(fault.SlurmSetting, "slurm.conf describes other CPUs than the node has, which is harmless unless it drains",
			"Node configuration differs from hardware").
			then(fault.Fix, "Copy the node's line from what slurmd -C prints on it. "+
				"If it has drained, then:  scontrol update nodename={node} state=resume"),
		warn(fault.SlurmSetting, "pam_slurm_adopt needs proctrack/cgroup; without pam_slurm_adopt this is harmless",
			"If using PrologFlags=Contain for pam_slurm_adopt").
			then(fault.None, "If you use pam_slurm_adopt, set ProctrackType=proctrack/cgroup in slurm.conf"),
		fail(fault.SlurmSetting, "this change needs a restart, and not a reconfigure",
			"change requires restart of*slurm",
			"changes that were made require restart of the slurmctld",
			"Restart the slurmctld daemon to change").
			then(fault.Fix, "Give every host the new slurm.conf, then restart slurmctld and every slurmd"),
		warn(fault.SlurmSetting, "Slurm ignores a scheduler setting that is out of range",
			"Invalid SchedulerParameters",
			"ignoring SchedulerParameters").
			incidental(),
		warn(fault.SlurmSetting, "Slurm measures jobs' usage, but has nowhere to keep it",
			"Job accounting information gathered, but not stored").
			then(fault.None, "If you want sacct, run slurmdbd and set AccountingStorageType=accounting_storage/slurmdbd").
			incidental(),
		warn(fault.SlurmSetting, "proctrack/pgid is slow, and can lose a job's processes", "much slower algorithm with proctrack/pgid").
			then(fault.Fix, "Set ProctrackType=proctrack/cgroup, or proctrack/linuxproc, then restart slurmctld and slurmd").
			incidental(),
		warn(fault.SlurmSetting, "a partition's AllowGroups names a group that the controller does not know",
			"Could not find configured group").
			then(fault.Fix, "Correct the name, or check the user directory on the controller:  getent group NAME"),
		warn(fault.SlurmSetting, "no partition is the default, so every job must name one", "error: *default partition not set").
			then(fault.None, "If jobs should not need --partition, add Default=YES to one PartitionName line in slurm.conf").
			fallback(),
		warn(fault.SlurmSetting, "Slurm could not send a job's mail", "MailProg returned error").
			then(fault.Fix, "Try MailProg by hand, as SlurmUser on the controller. It may lack a mail server, or smail may lack seff").
			incidental(),
		fail(fault.SlurmSetting, "Slurm cannot run the programs that start and stop nodes",
			"error: power_save module disabled*Program",
			"power_save program*not executable",
			"power_save program*not found",
			"power_save program*not absolute pathname",
			"power_save program*has group or world write").
			then(fault.Fix, "Give ResumeProgram and SuspendProgram full paths that SlurmUser can run and others cannot write, "+
				"then:  systemctl restart slurmctld"),
		fail(fault.SlurmSetting, "slurm.conf leaves no room for another dynamic node",
			"Attempting to create node record past MaxNodeCount",
			"Unable to add node, node table is full",
			"Node creation only compatible with select/cons_tres").
			then(fault.Fix, "Raise MaxNodeCount, which needs SelectType=select/cons_tres, then:  systemctl restart slurmctld"),
		fail(fault.SlurmSetting, "RebootProgram failed",
			"RebootProgram exit status of",
			"Cannot run RebootProgram").
			then(fault.Fix, "Check that its full path exists, and try it as the daemon's user:  scontrol show config | grep Reboot"),
		fail(fault.SlurmSetting, "Slurm cannot reboot nodes without a RebootProgram",
			"RebootProgram isn't defined",
			"RebootProgram is not configured"),
	}
}
