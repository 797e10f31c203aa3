package explain

import "slurmx/internal/fault"

// fileServerLines are about locks and state on a mounted network file system.
func fileServerLines() []signature {
	return []signature{
		warn(fault.MountStale, "the NFS server no longer knows this client's locks or open files",
			"reclaim_open_state: Lock reclaim failed",
			"NFS: v4 server*returned a bad sequence-id",
			"NFS: state manager*failed on",
			"reports our clientid is in use",
			"nfs4_discover_server_trunking unhandled error",
			"server_scope mismatch detected",
			"NFS: *: lost 1 locks",
			"NFS: *: lost 2 locks",
			"NFSv4: state recovery failed for open file",
			"lockd: failed to reclaim lock",
			"testing state ID with incorrect client ID").
			withRemedy(fault.Fix).
			likely(
				"The server restarted or failed over, or was out of reach for longer than the lease. Restart what held the files",
				"Two clients have the same host name, and so the same NFS identity",
				"The client's or the server's kernel has a bug. Upgrade it, or try another NFS version").
			incidental().
			apart(),
		fail(fault.MountMissing, "a file system cannot give a lock",
			"No locks available",
			"File locking failed in ADIOI_",
			"flock*Unknown error 524",
			"unable to lock file, errno = 524",
			"lockd: cannot monitor",
			"lockd: server*not responding",
			"The ENOLCK error was returned").
			likely(
				"On NFS 3, rpc.statd or lockd is down or firewalled, here or on the server:  rpcinfo -p SERVER",
				"The file system has no locks, or too few. Keep the locked files on a local disk, or mount it with NFS 4",
				"Lustre is mounted without -o flock:  findmnt -t lustre"),
		fail(fault.NetworkMount, "the NFS server cannot export a folder",
			"exportfs: Failed to stat",
			"exportfs: *syntax error",
			"exportfs: *unknown keyword",
			"exportfs: *does not support NFS export").
			likely(
				"A line in /etc/exports is wrong, or its folder is missing or was not mounted yet. Correct it, then:  exportfs -ra",
				"Its file system cannot be exported, as an overlay, or needs fsid= in /etc/exports, as FUSE"),
		fail(fault.NetworkMount, "the NFS server does not run",
			"rpc.nfsd: unable to set any sockets",
			"rpc.nfsd: writing fd to kernel failed",
			"exportfs: *Function not implemented").
			likely(
				"It or rpcbind was not started. On the server:  systemctl restart rpcbind nfs-server; exportfs -ra",
				"The nfsd module is not loaded, or a container may not use it, or port 2049 is taken:  modprobe nfsd; ss -ltn"),
		fail(fault.NetworkMount, "a Lustre server does not answer on LNet", "failed to ping *@tcp", "failed to ping *@o2ib").
			likely(
				"LNet is not up on this node:  modprobe lustre; lctl list_nids",
				"The server is down, or a firewall blocks TCP 988 and 1018-1023"),
		fail(fault.MountMissing, "GPFS is not up on this node", "GPFS is not ready to handle commands yet").
			likely(
				"It is still starting, or was not started. On {node}:  mmgetstate; mmstartup",
				"Its module was not built for this kernel, or it cannot reach a quorum. Read /var/adm/ras/mmfs.log.latest"),
		fail(fault.MountMissing, "the BeeGFS client does not start",
			"beegfs: *The config argument*is invalid",
			"beegfs: *Configuration error: ",
			"Mount sanity check failed. Canceling mount",
			"beegfs-client.service: Failed with result",
			"Job for beegfs-client.service failed").
			likely(
				"Its module does not build for this kernel or RDMA stack, or is of an older BeeGFS:  journalctl -u beegfs-client",
				"A setting in beegfs-client.conf is wrong, or its connAuthFile is not that of the servers:  dmesg | grep beegfs",
				"The management server, another server or beegfs-helperd cannot be reached"),
		fail(fault.NetworkMount, "GPFS has expelled a node, or has lost a file system",
			"Node * is being expelled",
			"Lost membership in cluster",
			"mmfs daemon is shutting down abnormally",
			"Error=MMFS_SYSTEM_UNMOUNT").
			likely(
				"The node missed its lease, as when it is out of memory. Reserve some for GPFS with MemSpecLimit",
				"Its network to another node of the file system failed. On {node}:  mmhealth node show",
				"A server or disk is down:  mmgetstate -a",
				"Its daemon crashed. Read /var/adm/ras/mmfs.log.previous"),
		fail(fault.MountStale, "Ceph has evicted this client",
			"ceph: *reconnect denied",
			"ceph: *rejected session",
			"ceph: *closed our session").
			likely(
				"It did not answer for minutes, for a lack of memory or network. On {node}, mount it again, with "+
					"recover_session=clean",
				"It is still on the blocklist, or its key lacks access to the path:  ceph osd blocklist ls"),
		fail(fault.NetworkMount, "a Ceph or SMB file system does not mount",
			"mount error(",
			"mount error * = ",
			"no mds server is up or the cluster is laggy").
			likely(
				"The key or password, or the path or share, is wrong. The kernel says which. On {node}:  dmesg | tail",
				"The server is down, or a firewall blocks it: TCP 3300, 6789 and 6800-7300 for Ceph, or 445 for SMB",
				"The client is missing, or is too old for the server"),
		fail(fault.NetworkMount, "CVMFS cannot load a repository", "Failed to initialize root file catalog").
			likely(
				"Its proxy or servers cannot be reached:  cvmfs_config chksetup",
				"Its name or key is wrong, its signature has expired, or the cache is full or damaged:  "+
					"cvmfs_config showconfig REPOSITORY"),
		fail(fault.MountMissing, "a bucket or other FUSE file system did not mount",
			"Error while mounting gcsfuse",
			"mountWithArgs: ",
			"failed to mount fuse",
			"fuse: device not found",
			"fuse: failed to open /dev/fuse").
			likely(
				"The bucket's name is wrong, or the node's identity may not read it. The end of the line says which",
				"FUSE is not installed or not loaded, or a container may not use it:  modprobe fuse; ls -l /dev/fuse",
				"The mount point is in use, is not empty, or is closed to this user"),
		fail(fault.DiskError, "ZFS has suspended a pool after its disks failed",
			"uncorrectable I/O failure and has been suspended",
			"pool I/O is currently suspended").
			withRemedy(fault.Fix).
			likely(
				"A cable, enclosure or controller dropped several disks. Once they are back:  zpool status -v; zpool clear POOL",
				"More disks have failed than the pool can spare:  smartctl -a DEVICE"),
		warn(fault.UserUnknown, "NFS 4 cannot map a name, so files belong to nobody", "name '*@*' does not map into domain").
			unless("'nobody@").
			then(fault.Fix, "Set the same Domain in /etc/idmapd.conf on the server and the clients, then:  nfsidmap -c").
			incidental().
			apart(),
	}
}

func storageFallbacks() []signature {
	return []signature{
		warn(fault.LustreEvicted, "Lustre logged an error", "LustreError: ", "LNetError: ").
			unless("previous similar message").
			likely(
				"A server or target is down, busy or recovering. On {node}:  lfs check servers",
				"The network to it loses packets:  lctl ping SERVER",
				"A target or quota is full, or a user is unknown to the server. The number after rc is the errno",
				"Lustre has a bug, or a target is damaged. Read the servers' kernel logs for the same time").
			fallback(),
		warn(fault.DiskError, "a file could not be read or written",
			"[Errno 5] Input/output error",
			"[Errno 121] Remote I/O error",
			"': Input/output error",
			"’: Input/output error",
			"/*: Input/output error",
			"cannot *: Input/output error").
			unless("/dev/tty", "/dev/pts", "/dev/console", "/sys/", "/proc/", "net/ofi", "libfabric").
			withRemedy(fault.Fix).
			likely(
				"A network file system lost its server, or the server failed the request. On {node}:  dmesg | slurmx explain -",
				"A local disk is failing, which the same log shows",
				"The file is in a container image that is damaged, was replaced while in use, or is on such a file system",
				"The file is on FUSE or is loaded from S3, and that failed; or it is a terminal that has closed").
			fallback(),
		warn(fault.MountMissing, "the kernel refused a mount", "mount(2) system call failed").
			likely(
				"Its server cannot be reached, or refuses this node. The kernel says why. On {node}:  dmesg | tail",
				"Its device is missing, busy or damaged, or an option is wrong:  lsblk -f; findmnt --verify").
			fallback(),
		warn(fault.MountMissing, "FUSE may not mount", "fusermount: mount failed: Operation not permitted").
			likely(
				"The kernel is older than 4.18, and has no FUSE in user namespaces. With enroot, unpack the image first:  "+
					"enroot create IMAGE.sqsh",
				"It runs in a container without SYS_ADMIN, or fusermount is not setuid:  ls -l /dev/fuse $(command -v fusermount)").
			fallback(),
		warn(fault.MountHung, "a file system's client lost touch with a server",
			"beegfs*Connect failed on all available routes",
			"beegfs*Communication error",
			"ceph: mds* hung",
			"ceph: *mds* caps stale",
			"libceph: *socket error",
			"libceph: *session lost, hunting for new mon",
			"CIFS: VFS: *has not responded in").
			likely(
				"The server is down, busy or failing over. If other nodes log it too, look there",
				"This node's network to it is down, or the client chose the wrong interface. On {node}:  slurmx doctor --node").
			fallback(),
		warn(fault.MountHung, "a Lustre server is slow, or is recovering",
			"Service thread pid*was inactive for",
			"processing requests too slowly",
			"Denying connection for new client",
			"Recovery is timed out, evict stale exports").
			likely(
				"It restarted, and waits for its old clients. On the server:  lctl get_param *.*.recovery_status",
				"It is overloaded, or its disks are slow or failing. On the server:  iostat -x 1",
				"A thread is stuck on a bug, if the trace below it comes back").
			fallback(),
		warn(fault.NetworkMount, "the NFS server drops a client's connection",
			"RPC: fragment too large",
			"nfsd: peername failed",
			"nfsd: *when sending*shutting down socket").
			likely(
				"A client gave up or restarted, as when the server is overloaded. See its threads:  cat /proc/fs/nfsd/pool_stats",
				"A client still has a larger rsize or wsize than the server now allows. Mount it again",
				"Something that is not NFS, such as a scanner, connects to its port").
			fallback(),
		warn(fault.MountMissing, "a user's home folder is not there",
			"Could not chdir to home directory",
			"warning: cannot change directory to").
			unless("/nonexistent").
			likely(
				"Its file system is not mounted, or autofs does not know it. On {node}:  findmnt -T DIR",
				"It was never created, or the directory gives the wrong path:  getent passwd USER",
				"Its owner or mode is wrong, or SELinux forbids homes on NFS:  getsebool use_nfs_home_dirs").
			fallback(),
		warn(fault.MountMissing, "a path cannot be followed", "Too many levels of symbolic links").
			likely(
				"It is an autofs mount, seen from a container or job_container/tmpfs. Mount it beforehand, or share mounts with it",
				"A link points at itself:  namei -l PATH").
			fallback(),
		warn(fault.JobError, "another process holds the lock on an HDF5 file", "unable to lock file, errno = 11").
			likely(
				"Another rank or job has it open. Give each a file of its own, or use parallel HDF5",
				"The file server kept a dead process's lock. If nothing else writes it:  export HDF5_USE_FILE_LOCKING=FALSE").
			fallback(),
		warn(fault.JobError, "a deleted file on NFS is still open",
			".nfs*': Device or resource busy",
			"Device or resource busy: '.nfs").
			likely(
				"The job removes its temporary folder while it still has files open there. Put TMPDIR on a local disk",
				"Another process on the node holds it, and it goes when that ends:  fuser -v FILE").
			fallback(),
	}
}
