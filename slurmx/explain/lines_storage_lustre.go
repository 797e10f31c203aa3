package explain

import "slurmx/internal/fault"

// lustreLines are the kernel's messages that say why a Lustre client cannot mount, connect or write.
func lustreLines() []signature {
	return []signature{
		fail(fault.NetworkMount, "the Lustre server has no file system of that name", "could not be read from the MGS").
			then(fault.Fix, "Check the name after :/ in the mount. On FSx it is the mount name. "+
				"On the MGS:  lctl get_param mgs.MGS.filesystems"),
		fail(fault.NetworkMount, "Lustre does not know a mount option", "Lustre*Unknown option '*won't mount").
			then(fault.Fix, "Correct or remove the option that the line names, in the command or in /etc/fstab:  man mount.lustre"),
		fail(fault.NetworkMount, "the Lustre server does not admit this client",
			"This client was banned by administrative request",
			"Lustre*: connection denied by *rc = -13").
			likely(
				"A nodemap on the server shuts out its address. Ask the server's admin, and give them:  lctl list_nids",
				"The server requires Kerberos or a shared key, and this client has none"),
		fail(fault.NetworkMount, "a Lustre target is recovering, and takes no new clients",
			"is performing recovery, of which this client is not a part").
			then(fault.Wait, "Mount again in a few minutes. To see the time left, on the server:  lctl get_param *.*.recovery_status"),
		warn(fault.NetworkMount, "an LNet peer is not at the address that it is known by",
			"Refusing connection from*No matching NI",
			"Can't accept conn from*bad dst nid",
			"but they claimed they were").
			withRemedy(fault.Fix).
			likely(
				"The mount names a wrong address or network, as tcp for tcp1. Compare it with this, on the server:  lctl list_nids",
				"LNet started on the wrong interface, or the host's address changed since:  lnetctl net show",
				"NAT lies between them, or the peers remember an old node that had this address:  lnetctl peer show").
			incidental().
			apart(),
		// Not lustre.evicted, which passes once the client reconnects. The data stays lost.
		warn(fault.MountStale, "Lustre dropped data that a job had written", "dirty page discard: *may get corrupted").
			then(fault.Fix, "Check the file that the line names, or write it again. If it gives only a fid:  lfs fid2path MOUNT FID").
			incidental().
			apart(),
		harmless("a program changed a mapped file while Lustre sent it, so Lustre sends it again",
			"BAD WRITE CHECKSUM*likely false positive"),
		warn(fault.NetworkErrors, "Lustre data failed its checksum between client and server", "BAD WRITE CHECKSUM", "BAD READ CHECKSUM").
			withRemedy(fault.Fix).
			likely(
				"An adapter, a cable or memory is faulty. On the client, server or router that it keeps to:  slurmx doctor --node",
				"If the line does not say in transit, a program may have changed its buffer during the transfer, which is harmless").
			incidental().
			apart(),
		fail(fault.MountReadOnly, "a Lustre target is read-only", "LustreError*operation*failed: rc = -30").
			likely(
				"Its server made it read-only after a disk error. On the server that the line names:  dmesg | slurmx explain -",
				"It was made read-only on purpose, for all clients or by a nodemap"),
		warn(fault.LustreEvicted, "LNet cannot connect to a peer",
			"rejected: no listener at",
			"was refused: check that Lustre is running",
			"was unreachable: the network or that node may be down",
			"LNetError*no route to * from").
			likely(
				"The peer is down or restarting, or LNet does not run there:  lctl ping NID",
				"This node has no LNet network or route in common with it:  lnetctl net show; lnetctl route show",
				"A firewall blocks TCP 988").
			fallback(),
	}
}
