package explain

import "slurmx/internal/fault"

func hostLines() []signature {
	return []signature{
		warn(fault.JobOOM, "the job touched its memory limit, which file cache alone can do", "memory limit at some point").
			then(fault.None, "Nothing, if the job completed. Otherwise ask for more with --mem").
			incidental().
			apart(),
		ownFault(fault.JobOOM, "it exceeded its own memory limit",
			"Detected * oom-kill event",
			"Detected * oom_kill event",
			"Memory cgroup out of memory",
			"constraint=CONSTRAINT_MEMCG",
			"srun: error: {node}: task*Out Of Memory",
			"Exceeded job memory limit",
			"Exceeded step memory limit",
			"exceeded memory limit",
			"JobId=*OOM failure",
			"JobState=OUT_OF_MEMORY",
			"Reason=OutOfMemory"),
		fail(fault.MemoryLow, "the whole node ran out of memory, and the kernel killed a process",
			"Out of memory: Kill",
			"constraint=CONSTRAINT_NONE*global_oom").
			then(fault.Fix, "Limit jobs' memory with ConstrainRAMSpace=yes in cgroup.conf, and reserve some with MemSpecLimit"),
		warn(fault.MemoryLow, "the kernel looked for a process to kill for memory", "invoked oom-killer").
			likely(
				"A job reached its own limit, if the lines below say \"Memory cgroup\". Ask for more with --mem",
				"The whole node ran out. Set ConstrainRAMSpace=yes in cgroup.conf, and reserve some memory with MemSpecLimit").
			fallback(),
		fail(fault.HostLockup, "the node cannot find or start its root file system",
			"Kernel panic*Unable to mount root fs",
			"Kernel panic*No working init found",
			"Kernel panic*No init found",
			"Kernel panic*Attempted to kill init",
			"dracut*FATAL: No or empty root=",
			"dracut*Warning: Could not boot",
			"dracut-initqueue timeout",
			"dracut-initqueue: timeout").
			withRemedy(fault.Fix).
			likely(
				"Its initramfs or image is missing, damaged, too large for its memory, or lacks a driver or init. Build it again",
				"Its kernel arguments name the wrong root, or the wrong DHCP server answered. Read its console above this line",
				"Its disk or boot server cannot be reached",
				"If it had been running, init crashed, as on bad memory or a failed disk:  ipmitool sel elist"),
		fail(fault.HostLockup, "the kernel crashed or a CPU locked up",
			"Kernel panic - not syncing",
			"detected hard LOCKUP",
			"BUG: kernel NULL pointer",
			"BUG: unable to handle",
			"kernel BUG at",
			"LustreError*) LBUG").
			then(fault.Reboot, "Keep the trace, which may name a driver, then:  slurmx reboot {node}  If it names a hardware error or "+
				"a machine check:  ipmitool sel elist"),
		fail(fault.HostLockup, "a CPU was stuck in the kernel for many seconds", "soft lockup - CPU", "rcu_*detected stall").
			likely(
				"A driver or file system is stuck, and the trace names it. Keep the trace, and if it goes on:  slurmx reboot {node}",
				"The node was short of memory, or the VM was paused or starved by its host. If it stopped, no reboot is needed"),
		warn(fault.HostHungTask, "a process was stuck in the kernel for minutes", "blocked for more than*seconds").
			likely(
				"A file system or disk is slow, or has lost its server. The trace below the line names it",
				"The GPU driver is stuck, if the trace names nvidia. On {node}:  ps -eo stat,wchan,cmd | grep ^D",
				"The node is short of memory, if kswapd is among them"),
		warn(fault.ClockUnsynced, "the clock has no time source",
			"Can't synchronise: no selectable sources",
			"System clock synchronized: no",
			"no server suitable for synchronization").
			then(fault.Fix, "On {node}, see that chrony runs, and that its servers answer on UDP 123 and agree:  chronyc sources -v"),
		fail(fault.UserUnknown, "SSSD hides users or groups whose id is outside its range",
			"filtered out! (*id out of range",
			"filtered out! (primary gid").
			then(fault.Fix, "Lower min_id, or raise max_id, in /etc/sssd/sssd.conf, then:  systemctl restart sssd"),
		fail(fault.UserDirectory, "the directory refuses the password",
			"ldap_bind: Invalid credentials",
			"Invalid credentials(49)",
			"Invalid credentials (49)"),
		fail(fault.UserDirectory, "the directory cannot be reached",
			"Can't contact LDAP server",
			"sssd*Backend is offline",
			"SSSD is offline",
			"no available LDAP server found",
			"Could not start TLS encryption").
			likely(
				"The server is down or firewalled, or its name is wrong or does not resolve:  ldapsearch -x -H URI -s base -d 1",
				"Its certificate has expired, is not trusted here, or is for another name. The same command shows it",
				"SSSD's bind password or keytab is wrong. Read /var/log/sssd"),
		fail(fault.UserDirectory, "SSSD did not start", "Failed to start System Security Services").
			likely(
				"sssd.conf is missing or wrong, or others may read it:  sssctl config-check",
				"Its keytab is missing, or its cache is damaged or on a full disk:  journalctl -u sssd"),
		fail(fault.UserDirectory, "SSSD cannot log in to the directory with Kerberos",
			"Failed to initialize credentials using keytab").
			likely(
				"DNS does not give the domain's servers, or they are out of reach:  "+
					"cat /etc/resolv.conf; sssctl domain-status DOMAIN",
				"The host's keytab is missing or old, as after it was cloned or renamed. Join the domain again:  klist -k",
				"Its clock is wrong:  chronyc tracking"),
		warn(fault.UserDirectory, "SSSD does not let a user log in", "pam_sss(*:account): Access denied for user").
			likely(
				"Its access rule leaves the user out, or it has not seen all the user's groups:  sssctl user-checks USER",
				"With \"System error\", it cannot read a group policy or reach the directory. Read /var/log/sssd, "+
					"and check ad_gpo_access_control",
				"The account is locked, or has expired").
			incidental(),
		fail(fault.UserDirectory, "the NIS server cannot be reached",
			"YPBINDPROC_DOMAIN: Domain not bound",
			"NIS server for domain*is not responding",
			"Can't communicate with ypbind").
			likely(
				"ypserv or rpcbind is down or firewalled, or ypbind started before the network. On {node}:  ypwhich",
				"The domain or server in /etc/yp.conf is wrong:  nisdomainname"),
		fail(fault.ClockUnsynced, "Kerberos rejects this host's clock", "Clock skew too great").
			then(fault.Fix, "Set the clock here and on the KDC:  chronyc tracking; chronyc makestep"),
		fail(fault.MemoryLow, "systemd-oomd killed a whole unit for its use of memory",
			"systemd-oomd*Killed /*due to memory",
			"systemd-oomd killed * process").
			withRemedy(fault.Fix).
			likely(
				"If the unit is Slurm's, its jobs used too much. Set ConstrainRAMSpace=yes in cgroup.conf, and MemSpecLimit",
				"Another service or a user's session used too much. To see the limits on {node}:  oomctl"),
		// DKMS says this of any module, without its name.
		fail(fault.PackageUnavailable, "the kernel's headers are missing, so DKMS can build no module for it",
			"Your kernel headers for kernel*cannot be found",
			"kernel headers for this kernel do*not seem to be installed").
			then(fault.Fix, installHeaders+". Then:  dkms autoinstall"),
		fail(fault.PackageRestart, "needrestart restarted slurmd",
			" systemctl restart * slurmd.service",
			" systemctl restart slurmd.service").
			unless("sudo", "$ ", "# ", "running", "execut", "command", "&&"),
	}
}

func hostFallbacks() []signature {
	return []signature{
		// Only the next line names the module.
		warn(fault.PackageUnavailable, "DKMS cannot build a kernel module", "Bad return status for module build on kernel").
			likely(moduleBuildFailures...).
			fallback(),
	}
}

const installHeaders = "Install linux-headers-$(uname -r) or kernel-devel-$(uname -r), or boot a kernel that has them"

var moduleBuildFailures = []string{
	"This release of the module does not support this kernel. The error is in its make.log, under /var/lib/dkms",
	"The compiler or the headers are not the kernel's, or a package that the build needs is missing:  cat /proc/version; gcc --version",
}

// unsignedModule is the kernel's refusal of these modules, as the fault that their absence causes.
func unsignedModule(id fault.ID, modules ...string) signature {
	var patterns []string
	for _, module := range modules {
		patterns = append(patterns,
			"could not insert*"+module+"*Key was rejected by service",
			"could not insert*"+module+"*Required key not available")
	}
	return fail(id, "the kernel refuses a module that is not signed with a key that it trusts", patterns...).
		then(fault.Fix, "Enrol the module's key with mokutil --import, install signed modules, or turn Secure Boot off")
}
