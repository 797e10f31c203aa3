package explain

import "slurmx/internal/fault"

const copyMungeKey = "Copy the cluster's key from the controller:  slurmx munge sync {node}  "

func authLines() []signature {
	rejections := []string{
		"The two hosts' munge keys or clocks differ, or munged is down on one:  slurmx doctor --controller",
		"They differ in their Slurm version, AuthType or the id of SlurmUser. The other side's log says which",
		"With slurmrestd or SLURM_JWT, the token is missing or old, or slurmctld or slurmdbd lacks AuthAltTypes=auth/jwt",
	}
	hangUps := []string{
		"It refused this host's munge key or clock:  slurmx doctor --controller",
		"It runs another Slurm version, or has another SlurmUser. Its log says which",
		"It crashed or was restarted, or something else listens on its port",
		"If it comes and goes, the daemon has more requests than it can take:  sdiag",
	}
	return []signature{
		fail(fault.ClockSkew, "a credential is from the future, so the clocks differ; the key is right",
			"Rewound credential",
			"Check for out of sync clocks").
			unless("expired credentials").
			then(fault.Fix, "Compare date -u on {node} and on the controller. On the one that is wrong:  chronyc makestep"),
		fail(fault.ClockSkew, "credentials look expired; the key is right",
			"Expired credential",
			"Authentication credential expired",
			"decode_jwt: token expired at").
			unless("expired credentials").
			likely(
				"The two hosts' clocks differ. On {node}:  chronyc makestep",
				"The message waited for minutes, since a daemon was stuck or overloaded:  sdiag"),
		fail(fault.MungeKey, "the two sides hold different munge keys",
			"Munge decode failed: Invalid credential",
			"unmunge: Error: Invalid credential",
			"munged*Invalid credential",
			"0 Info: *Invalid credential",
			"Info:    *Invalid credential",
			"Credential signature check: Invalid credential",
			"STATUS:*Invalid credential (14)").
			unless("invalid credentials", "credential format", "credential version").
			then(fault.Fix, "Copy the controller's key, and restart munged, which reads it only as it starts:  slurmx munge sync {node}"),
		warn(fault.AuthRejected, "a credential was used twice",
			"Replayed credential",
			"Job credential replayed").
			unless("this is expected").
			withRemedy(fault.Wait).
			likely(
				"A message to a busy daemon was sent again. If it is rare, it is harmless:  sdiag",
				"Two nodes have the same address, or share one munged:  scontrol show node | grep NodeAddr"),
		fail(fault.MungeKeyFile, "this user may not use munged's socket",
			"Failed to access*munge.socket*Permission denied",
			"Failed to connect to*munge.socket*Permission denied").
			then(fault.Fix, "On {node}:  chmod 755 /run/munge && systemctl restart munge"),
		fail(fault.MungeKeyFile, "munged has no key",
			"Failed to check keyfile*No such file",
			"Failed to find keyfile",
			"Failed to open keyfile*No such file").
			unless("warning:").
			then(fault.Fix, copyMungeKey+
				"Only on a new cluster, create one:  mungekey --create"),
		fail(fault.MungeKeyFile, "one of munged's folders is missing",
			"Failed to check socket dir*No such file",
			"Failed to check pidfile dir*No such file",
			"Failed to check logfile dir*No such file").
			unless("warning:").
			then(fault.Fix, "On {node}, create the folder that the error names, then start munge:  install -d -o munge -g munge DIR"),
		fail(fault.MungeKeyFile, "munged's key is empty or too short", "Keyfile must be at least").
			then(fault.Fix, copyMungeKey+
				"Only on a new cluster, create one:  mungekey --create --force"),
		fail(fault.MungeKeyFile, "munged was started as root, and its files are another user's",
			"file is insecure: *should be owned by UID 0",
			"file is insecure: *should be owned by uid=0").
			unless("warning:").
			then(fault.Fix, "Leave their owner as it is, and start munged as that user:  systemctl restart munge"),
		// munged checks every folder up to /, so the one that these name need not be its own.
		fail(fault.MungeKeyFile, "munged refuses a folder above its files that others can write to",
			"is insecure: *-writable permissions without sticky bit").
			unless("warning:").
			then(fault.Fix, "Take that permission from the folder that the error names, or keep munge's files elsewhere:  chmod go-w DIR"),
		fail(fault.MungeKeyFile, "a folder above munged's files belongs neither to root nor to the user that started it",
			"is insecure: invalid ownership of").
			unless("warning:").
			likely(
				"If the folder is munge's own, munged was started by hand, as another user:  systemctl restart munge",
				"Its owner is wrong. A folder such as / or /var must be root's, and /etc/munge or /var/log/munge the user munge's"),
		fail(fault.MungeKeyFile, "munged refuses its key or one of its folders",
			"Keyfile is insecure",
			"Logfile is insecure",
			"Socket is inaccessible",
			"Socket is insecure",
			"PIDfile is insecure",
			"PRNG seed dir is insecure",
			"Failed to check keyfile",
			"Failed to open keyfile",
			"Failed to read keyfile",
			"Failed to check socket dir",
			"Failed to check logfile",
			"Failed to check pidfile dir",
			"munged*Failed to open logfile",
			"munged*Failed to create*Permission denied",
			"Munge encode failed: Failed to*Permission denied").
			unless("warning:").
			then(fault.Fix, "Give the path that the error names the owner and mode that it asks for. Only munge's own files and folders "+
				"belong to the user munge. Start munged as that user, and not by hand:  systemctl restart munge"),
		fail(fault.MungeDown, "munged cannot start: a copy is running, or left its socket",
			"Found existing socket",
			"Found pid*bound to socket",
			"Failed to lock*munge.socket").
			then(fault.Restart, "If munge -n works, the running copy will do. Otherwise, on {node}:  "+
				"systemctl stop munge; rm -f /run/munge/munge.socket.2*; systemctl start munge"),
		fail(fault.MungeDown, "systemd cannot set up munged's folder in /run", "Failed at step RUNTIME_DIRECTORY spawning*munged").
			then(fault.Fix, "On {node}, remove the folder that is in the way:  rm -r /run/munge; systemctl restart munge"),
		fail(fault.MungeDown, "munged cannot start as it is installed",
			"Failed at step*spawning*munged",
			"munged (code=exited, status=2",
			"munged: Error: Unable to resolve host").
			then(fault.Fix, "Check that the munge user exists, that it may run munged, and that this host's name resolves"),
		fail(fault.MungeDown, "munged stopped on an error", "munged: Error: ").
			then(fault.Fix, "Fix what the error names, then:  systemctl restart munge"),
		warn(fault.MungeDown, "munged runs, but has more requests than it can take", "munge.socket*Resource temporarily unavailable").
			then(fault.Fix, "Give it more threads: add --num-threads=10 to munged's options, then:  systemctl restart munge"),
		passed(fault.MungeDown, "Started MUNGE authentication", "Started munge.service"),
		fail(fault.MungeDown, "munged does not answer, or did not start",
			"Failed to access*munge.socket",
			"Failed to connect to*munge.socket",
			"Unable to access*munge.socket",
			"Did you start munged",
			"Munge encode failed",
			"Munge decode failed: Socket communication",
			"Munge decode failed: Failed to",
			"Failed to create MUNGE Credential",
			"Failed to start MUNGE",
			"munge.service: Failed with result",
			"munge.service: Control process exited",
			"Job for munge.service failed",
			"ExecStart=*/munged *status=1/FAILURE").
			unless("(retrying").
			likely(
				"It is stopped. On {node}:  systemctl restart munge",
				"It cannot start, usually for its key or a folder's owner:  journalctl -u munge | slurmx explain -",
				"Its socket is not where the error says, as in a container that does not mount /run/munge"),
		// Slurm says this before every error of munge's, so it counts for less than the error.
		warn(fault.MungeDown, "munged does not answer", "If munged is up, restart"),
		fail(fault.SlurmVersion, "a credential does not match its message; the key is right",
			"Credential data mismatch",
			"Credential signature check: Credential data size").
			then(fault.Fix, "Run one Slurm version everywhere, and restart daemons that still run the old one. "+
				"Compare on each host:  slurmd -V"),
		fail(fault.SlurmVersion, "a plugin was built for another Slurm version",
			"Incompatible Slurm plugin",
			"Incompatible plugin version").
			then(fault.Fix, "Rebuild the plugin against the installed Slurm, or delete it if an old Slurm left it, "+
				"and restart daemons that still run the old version:  slurmd -V"),
		fail(fault.SlurmVersion, "the database is too old for this slurmdbd", "Database schema is too old for this version").
			then(fault.Fix, "Back it up, and upgrade slurmdbd through the releases between"),
		fail(fault.SlurmVersion, "one side cannot read the other's protocol version",
			"Incompatible versions of client and server",
			"protocol_version*not supported",
			"Invalid Protocol Version",
			"Protocol version has changed",
			"Failed to unpack SLURM_PERSIST_INIT",
			"incompatible RPC version").
			likely(
				"They run Slurm versions that are too far apart, or a daemon was not restarted after an upgrade. On each:  slurmd -V",
				"A second Slurm comes first on PATH, or is in the container:  type -a sinfo",
				"The sender is not Slurm, or its message failed authentication. Check its address, and its munge key"),
		fail(fault.SlurmVersion, "a message cannot be unpacked",
			"Header lengths are longer than data received",
			"Malformed RPC of type",
			"Failed to unpack persistent connection init resp").
			after(fault.MungeKey, fault.MungeDown, fault.AuthKey).
			likely(
				"The two sides run different Slurm versions, or a daemon was not restarted after an upgrade. On each:  slurmd -V",
				"They use different plugins for AuthType, SelectType or SwitchType. Compare their slurm.conf"),
		fail(fault.SlurmPermissions, "a request came from a user who may not send it",
			"Munge decode failed: Unauthorized credential",
			"Do you have SlurmUser configured as uid",
			"Security violation*uid",
			"request from non-super user uid",
			"Unexpected uid (*) != Slurm uid").
			unless("kill_job", "job_cancel", "update_job", "job_update", "cancel_job", "signal", "_info rpc", "reservation").
			likely(
				"SlurmUser has different ids on the two hosts. Compare:  id slurm",
				"A daemon runs as another user than SlurmUser or SlurmdUser:  ps -C slurmctld,slurmd,slurmdbd -o user,cmd",
				"A user ran a command that only an admin may run"),
		warn(fault.SlurmPermissions, "munged refused a credential that was meant for another user",
			"Unauthorized credential for client").
			unless("decode failed").
			likely(
				"SlurmUser or SlurmdUser is not the user that a daemon runs as, or has different ids on two hosts:  id slurm",
				"A daemon still runs an older Slurm. Restart it:  slurmd -V",
				"If Slurm works, it is only slurmd's test of munged as it starts").
			incidental(),
		fail(fault.AuthRejected, "messages fail authentication",
			"msg: [{node}:*auth_g_verify: MESSAGE_",
			"msg: [{node}:*auth_g_verify: REQUEST_UPDATE_NODE",
			"msg: [{node}:*auth_g_verify: REQUEST_COMPLETE").
			likely(rejections...),
		fail(fault.AuthRejected, "the job's credential was too old when it reached the node", "Job credential expired").
			after(fault.PrologSlow).
			likely(
				"The node's clock is ahead of the controller's. On each:  chronyc tracking",
				"The launch took longer than cred_expire in AuthInfo, as after a slow prolog or while the node was swapping"),
		fail(fault.AuthRejected, "a node refuses the job's credential", "Invalid job credential").
			likely(
				"Its munge key, its clock or the id of SlurmUser differs from the controller's:  slurmx doctor --fleet",
				"It runs another Slurm version, or slurmd was not restarted after an upgrade:  slurmd -V",
				"The launch reached the wrong node, since the controller has an old address for it:  scontrol reconfigure",
				"The launch came late or twice, after a timeout, or the job had ended. slurmd's log says which"),
		fail(fault.AuthRejected, "messages fail authentication",
			"has authentication error",
			"Cannot unpack credential",
			"authentication plugin*(*) not found",
			"Protocol authentication error",
			"Invalid authentication credential",
			"authentication: Invalid credential",
			"Munge decode failed").
			unless("(retrying").
			likely(rejections...),
		fail(fault.AuthRejected, "the reply was not the kind of message expected",
			"failed: Unexpected message received",
			"slurm_load_*: Unexpected message received",
			"Unable to register: Unexpected message received",
			"Unable to allocate resources: Unexpected message received").
			unless("remote configs").
			likely(hangUps...),
		warn(fault.AuthRejected, "what arrived on a Slurm connection was not a message that it can read",
			"Srun communication socket apparently being written to",
			"Insane message length").
			likely(
				"A port scanner or a health probe connected. If jobs and commands work, this is harmless",
				"The two sides differ in their Slurm version, munge key or TLSType. On each:  slurmd -V",
				"A port in slurm.conf or slurmdbd.conf is another program's, such as the database's:  ss -ltnp",
				"The reply is larger than Slurm allows. Ask for fewer jobs, or a shorter time"),
		warn(fault.AuthRejected, "something connected and sent no Slurm message, as a port check or slurmx's watchdog does",
			"slurm_receive_msg [*]: Zero Bytes were transmitted",
			"slurm_receive_msg_and_forward: *Zero Bytes were transmitted",
			"service_connection: slurm_receive_msg: Zero Bytes were transmitted").
			then(fault.None, "Nothing, unless the address is one of the cluster's hosts. Then compare its Slurm version and munge key"),
		fail(fault.AuthRejected, "the other side closed the connection without a reply",
			"slurm_receive_msgs: [{node}:*Zero Bytes were transmitted").
			likely(hangUps...),
		fail(fault.AuthRejected, "the other side closed the connection without a reply", "Zero Bytes were transmitted or received").
			likely(hangUps...),
	}
}
