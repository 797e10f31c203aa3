package explain

import "slurmx/internal/fault"

func storageLines() []signature {
	return []signature{
		fail(fault.CloudMetadata, "an error page or an empty answer ended up in a host name",
			".fsx..amazonaws.com",
			".efs..amazonaws.com",
			".fsx.<?xml",
			".fsx.<html",
			"https://s3..amazonaws"),
		fail(fault.ProvisionInvalid, "the file system's id is empty",
			"mount* .fsx.*.amazonaws.com",
			"resolve* .efs.*.amazonaws.com").
			then(fault.Fix, "Set it where the script or template gets it. On HyperPod:  slurmx lint provisioning_parameters.json"),
		fail(fault.NetworkDNS, "the file server's name is wrong, or did not resolve yet",
			"mount.nfs*Failed to resolve server",
			"mount.nfs*DNS resolution failed for",
			"mount.lustre: Can't parse NID",
			"Failed to resolve*.efs.*amazonaws.com").
			then(fault.Fix, "Retry for a minute in boot scripts. If it lasts, check the name, the DNS settings, and that EFS has a "+
				"mount target in this zone:  getent hosts NAME"),
		unsignedModule(fault.MountMissing, "lustre", "lnet", "zfs"),
		fail(fault.MountMissing, "DKMS cannot build the module of Lustre or ZFS",
			"Consult /var/lib/dkms/lustre",
			"Consult /var/lib/dkms/zfs").
			likely(moduleBuildFailures...),
		fail(fault.MountMissing, "this kernel has no Lustre or NFS client loaded",
			"unknown filesystem type 'lustre'",
			"unknown filesystem type 'nfs",
			"Module lustre not found",
			"Are the lustre modules loaded",
			"mount.lustre*No such device",
			"could not insert 'lustre'",
			"Module lnet not found",
			"mount.nfs*: No such device",
			"bad option; for several filesystems").
			unless("or address").
			withRemedy(fault.Fix).
			likely(
				"The kernel was updated and the client was not. Install one to match, or hold the kernel:  uname -r; modinfo lustre",
				"The client is installed, but its module is not loaded, or does not load:  modprobe lustre; dmesg | tail",
				"The client was never installed. For NFS, that is nfs-common or nfs-utils"),
		fail(fault.MountMissing, "the EFS mount helper is not installed", "unknown filesystem type 'efs").
			then(fault.Fix, "Install amazon-efs-utils, or mount it with -t nfs4"),
		fail(fault.MountMissing, "Lustre's InfiniBand module was built for another RDMA stack",
			"ko2iblnd: disagrees about version of symbol",
			"ko2iblnd: Unknown symbol",
			"Can't load LND o2ib").
			then(fault.Fix, "Build the Lustre client against the installed OFED, or install the one that matches it:  ofed_info -s"),
		fail(fault.NetworkMount, "Lustre's network does not start",
			"LNetError*starting up LNI",
			"couldn't query intf",
			"IOC_LIBCFS_GET_NI error",
			"LNET configure error",
			"cannot add network: ",
			"lnet.service: Failed with result").
			likely(
				"Its interface was not up yet. Start lnet after network-online.target, and now:  systemctl restart lnet",
				"/etc/lnet.conf or the lnet module's options name an interface that this node lacks:  ip -br addr",
				"Its module for InfiniBand does not fit the RDMA stack:  dmesg | slurmx explain -"),
		fail(fault.NetworkMount, "NFS version 3 needs rpc.statd for its locks", "rpc.statd is not running but is required").
			then(fault.Fix, "On {node}, start it and read its error:  systemctl start rpc-statd  Or mount with version 4"),
		warn(fault.NetworkMount, "the NFS server has too few threads for its clients", "nfsd: too many open connections").
			then(fault.Fix, "On the server, raise threads under [nfsd] in /etc/nfs.conf, and restart nfs-server"),
		fail(fault.MountMissing, "a file system is mounted without file locks",
			"flock*Function not implemented",
			"file locking disabled on this file system",
			"ADIOI_*lock*Function not implemented").
			then(fault.Fix, "Mount Lustre with -o flock. For HDF5 alone:  export HDF5_USE_FILE_LOCKING=FALSE"),
		fail(fault.NetworkMount, "a Lustre server cannot mount one of its targets",
			"mount.lustre: mount /dev/*failed",
			"has not been formatted with mkfs.lustre").
			likely(
				"It cannot reach or register with the MGS, which may still be starting. Try again, after:  lctl ping MGS",
				"The target is already mounted, here or on its failover partner",
				"It is the wrong device, or the ldiskfs or ZFS modules for Lustre are missing:  "+
					"tunefs.lustre --dryrun DEVICE; dmesg | tail"),
		fail(fault.NetworkMount, "the server refuses the mount, or has no such export",
			"access denied by server while mounting",
			"reason given by server",
			"refused mount request from",
			"mount.lustre*No such file or directory",
			"Is the MGS specification correct",
			"Is the filesystem name correct",
			"mount.nfs*Protocol not supported",
			"requested NFS version or transport protocol is not supported").
			then(fault.Fix, "Check the export or Lustre mount name, the NFS version, and that the server allows this client"),
		fail(fault.NetworkMount, "the NFS server requires another kind of authentication",
			"RPC: server * requires stronger authentication",
			"mount.nfs*security flavor not supported").
			then(fault.Fix, "Mount with a sec= that the export allows. For Kerberos, rpc-gssd must run here. On the server:  exportfs -v"),
		fail(fault.MountMissing, "mount.nfs cannot read the share's name or an option",
			"mount.nfs*not in 'host:dir' format",
			"mount.nfs*NFS URLs are not supported",
			"mount.nfs*parsing error on '",
			"mount.nfs*invalid value for '",
			"mount.nfs*multiple version options",
			"mount.nfs*Bad nfs mount parameter").
			then(fault.Fix, "Correct the command or the line in /etc/fstab. Its form is:  mount -t nfs -o vers=4.1 SERVER:/PATH DIR"),
		fail(fault.MountMissing, "the kernel refuses an option of an NFS mount", "mount.nfs*incorrect mount option").
			likely(
				"It is misspelt, or this kernel lacks it or that NFS version. On {node}:  dmesg | tail",
				"With sec=krb5, rpc-gssd does not run, or the node has no keytab:  systemctl status rpc-gssd"),
		fail(fault.NetworkMount, "the NFS mount is not permitted", "mount.nfs*Operation not permitted").
			likely(
				"The export does not allow this client, its NFS version or its port. On the server:  exportfs -v",
				"It runs in a container that may not mount, or not as root"),
		fail(fault.NetworkMount, "the Lustre client and server are of incompatible versions",
			"Server * version*refused connection from this client").
			then(fault.Fix, "Install a Lustre client that the server's version supports"),
		fail(fault.NetworkMount, "the file server cannot be reached",
			"mount.nfs*timed out",
			"mount.nfs*Connection refused",
			"mount.nfs*No route to host",
			"mount.nfs*Network is unreachable",
			"mount.lustre*timed out",
			"mount.lustre*Input/output error",
			"Is the MGS running",
			"Cannot connect to file system mount target ip address",
			"mount.lustre*Cannot send after transport endpoint shutdown",
			"Mount attempt*failed due to timeout",
			".mount: Mounting timed out",
			"mount.nfs*Connection reset by peer",
			"clnt_create: RPC: ").
			likely(
				"A firewall or security group blocks it. Open TCP 2049 for NFS, or 988 and 1018-1023 for Lustre:  slurmx doctor --cloud",
				"The server is down, hung or still starting, or its service does not run:  rpcinfo -p SERVER, or lctl ping SERVER",
				"The address is wrong, or this node has no route to it. For Lustre, LNet may be on the wrong interface:  lctl list_nids"),
		fail(fault.NetworkMount, "the Lustre client cannot get the file system's configuration",
			"The configuration from log*failed",
			"from log*failed from MGS",
			"LustreError*failed processing log").
			likely(
				"The server cannot be reached. Open TCP 988 and 1018-1023, and try:  lctl ping SERVER",
				"The mount name is wrong",
				"The client is too old or too new for the server:  lctl get_param version"),
		fail(fault.MountMissing, "a mount point or its device is busy",
			"mount.lustre: mount*failed: Device or resource busy",
			"mount.lustre: mount*failed: File exists",
			"mount.nfs*is busy or already mounted",
			"Error mounting*target is busy").
			likely(
				"It is already mounted, or an old mount has not gone yet. On {node}:  findmnt DIR",
				"Another mount or unmount ran at the same time. Try again, and have scripts mount one at a time",
				"A process still uses the old mount:  fuser -vm DIR"),
		fail(fault.MountMissing, "a mount failed",
			"mount.lustre: mount*failed",
			"mount.nfs*does not exist",
			"mount.nfs*is not a directory",
			".mount: Failed with result",
			"Failed to mount /",
			"wrong fs type, bad option",
			"mount point*does not exist",
			"FSx mount failed",
			"Error mounting /",
			"lustre[mount fsx]*had an error",
			"mount of path*failed",
			"Command*mount*returned non-zero exit status 32",
			"check_fs_mount*not mounted",
			"LustreError*Unable to mount",
			"mount.nfs*mount system call failed",
			"mount.nfs*: Invalid argument",
			"mount.nfs*failed to apply fstab options",
			"mount: *special device*does not exist",
			"mount: *can't find UUID=",
			"mount: *can't find LABEL=",
			"mount: *can't read superblock",
			"mount: *unknown filesystem type '",
			"Dependency failed for /",
			"Dependency failed for Local File Systems",
			"Dependency failed for Remote File Systems").
			unless("already mounted", "failed for /dev/", "failed for /swap", "rc.local").
			likely(
				"The server or the network was not ready yet. On {node}, try again and read its error:  mount -av",
				"The mount point or the device is missing, or the line in /etc/fstab is wrong:  findmnt --verify; lsblk -f",
				"The file system's client is not installed, or does not fit this kernel:  dmesg | tail"),
		fail(fault.MountStale, "a file handle is stale",
			"Stale file handle",
			"Stale NFS file handle",
			"NFS: server*error: fileid changed").
			likely(
				"Another node replaced or removed the file or its folder. Open it, or cd to it, again",
				"The server restarted, or its export changed. Once it is back, on {node}:  umount -l DIR; mount -a",
				"On GPFS, the daemon on {node} is down, or was expelled:  mmgetstate"),
		fail(fault.MountStale, "a mount or a connection lost its other end", "Transport endpoint is not connected").
			unless("slurm", "sbatch", "srun", "socket", "nccl", "getpeername", "shutdown").
			likely(
				"It is a FUSE mount, such as a bucket or a container's image, and its process died. On {node}, umount -l it, and "+
					"mount it again",
				"Its server is down, or has evicted this node. On {node}:  dmesg | slurmx explain -",
				"If the line names no file, it is about a socket whose other end closed"),
		passed(fault.MountHung, "nfs: server * OK"),
		fail(fault.MountHung, "the NFS server does not answer", "nfs: server*not responding"),
		fail(fault.DiskSpace, "a Lustre target is full", "LustreError*failed: rc = -28").
			then(fault.Fix, "One full target fails writes while others have room. See which:  lfs df -h"),
		passed(fault.LustreEvicted, "Lustre*Connection restored to"),
		warn(fault.LustreEvicted, "Lustre requests fail or time out",
			"This client was evicted",
			"Connection to*was lost; in progress operations",
			"Request sent has timed out",
			"Request sent has failed due to network error",
			"Cannot send after transport endpoint shutdown",
			"LustreError*operation*failed: rc = -107",
			"LNetError*Timed out",
			"LNet: *Timed out tx for",
			"I think it's dead, and I am evicting it",
			"Bulk IO *error with*client will retry",
			"Lustre*Evicted from *after server handle changed",
			"lock callback timer expired").
			likely(
				"A server was busy or failed over, and the client reconnects by itself. On {node}, confirm it:  lfs check servers",
				"If it lasts, that server or the network to it is down:  lctl ping SERVER",
				"If it is one node only, that node was out of memory, or has a bad link:  slurmx doctor --node"),
		fail(fault.MountReadOnly, "a file system is read-only", "Read-only file system").
			unless("/sys/", "/proc/").
			likely(
				"The path is in a container's image. Bind a folder there, or use --container-writable or Apptainer's --writable-tmpfs",
				"It is mounted or exported read-only. On {node}:  findmnt -T PATH",
				"The kernel made it read-only after an error. On {node}:  dmesg | slurmx explain -"),
		fail(fault.JobUlimit, "the job cannot get shared memory in /dev/shm",
			"Error while creating shared memory segment",
			"failed to extend /dev/shm",
			"Not enough memory to write total of * bytes",
			"insufficient shared memory (shm)",
			"out of shared memory",
			"unable to write to file </torch_",
			"posix_fallocate failed",
			"Error while attaching to shared memory segment").
			likely(
				"It is too small, as in a container, or full:  df -h /dev/shm  For Docker:  --shm-size",
				"The job ran out of memory, which /dev/shm counts toward",
				"Something deleted the job's files there, as logind's RemoveIPC or an epilog does"),
		fail(fault.DiskSpace, "a quota is used up",
			"Disk quota exceeded",
			"LustreError*failed: rc = -122",
			": write failed, * limit reached",
			": write failed, * quota exceeded too long").
			unless("session key", "keyring").
			then(fault.Fix, "Remove files, or raise the quota, which can be on their number, or on a group or project. On Lustre:  "+
				"lfs quota -hu USER DIR"),
		fail(fault.DiskSpace, "a file system is out of space or inodes", "No space left on device").
			unless("inotify", "cgroup", "watch", "semget", "shmget").
			then(fault.Fix, "On {node}, see which, and what fills it:  df -h; df -i  "+
				"On Lustre, one full target is enough:  lfs df -h; lfs df -i"),
	}
}
