package explain

import "slurmx/internal/fault"

// rdmaLines are from the drivers and tools of InfiniBand, RoCE and Omni-Path.
func rdmaLines() []signature {
	return []signature{
		fail(fault.EFADriver, "the RDMA stack's modules do not load",
			"Module mlx5_core does not exist, skipping",
			"Module ib_uverbs does not exist, skipping",
			"which is not a part of MLNX",
			"Failed loading kernel module mlx",
			"Loading HCA driver and Access Layer*FAILED",
			": disagrees about version of symbol ib_").
			unless("ko2iblnd", "peermem", "peer_mem").
			likely(
				"OFED was not built for this kernel, as after an update. Install it again with --add-kernel-support:  "+
					"ofed_info -s; uname -r",
				"OFED's modules are mixed with the kernel's own, or with one built for those:  "+
					"modinfo -n ib_core mlx5_ib; dmesg | tail",
				"The old modules are still loaded, from the initramfs or for a mount. Rebuild the initramfs, then:  "+
					"slurmx reboot {node}"),
		fail(fault.EFADriver, "Azure's RDMA module was built for another kernel", "hv_network_direct: disagrees about version").
			then(fault.Fix, "Boot the image's own kernel and hold it, or use a newer HPC image:  uname -r"),
		fail(fault.EFADriver, "this OFED is for another OS release", "The current MLNX_OFED_LINUX is intended for").
			then(fault.Fix, "Download the one for this release:  cat /etc/os-release"),
		fail(fault.EFADriver, "a program cannot open RDMA's connection manager", "rdma_create_event_channel failed").
			unless("ucx  diag"). // UCX tries it on every node, and goes on without
			likely(
				"rdma_ucm is not loaded. On {node}:  modprobe rdma_ucm",
				"The node has no RDMA device, or the container lacks /dev/infiniband/rdma_cm:  ibv_devinfo"),
		fail(fault.IBPort, "the driver cannot start an RDMA adapter",
			"mlx5_core*probe*failed with error",
			"mlx4_core*probe*failed with error",
			"mlx5_load_one failed",
			"mlx5_init_one failed",
			"mlx5_core*Firmware over*MS in").
			likely(
				"The driver and the adapter's firmware do not fit each other. Upgrade the older one:  mlxfwmanager --query",
				"Its firmware is stuck. Power the node off and on",
				"The BIOS or the VM gives it too little address space or too few interrupts:  dmesg | grep -E 'BAR|mlx'"),
		fail(fault.IBPort, "an RDMA adapter's firmware does not answer",
			"mlx5_core*timeout. Will cause a leak",
			"mlx5_core*No done completion",
			"mlx5_core*PCI slot is unavailable",
			"mlx5dv_devx_obj_*Connection timed out").
			likely(
				"The firmware has a bug, or is older than the driver. Upgrade it, then:  slurmx reboot {node}",
				"The adapter is too hot, or has dropped off the bus:  dmesg | grep mlx5"),
		warn(fault.IBPort, "an adapter or its cable's module is too hot, or the module is faulty",
			"mlx5_core*High temperature",
			"mlx5_core*Cable error").
			then(fault.Fix, "Check the airflow, and the cable and its module. On {node}:  mlxlink -d DEVICE -m"),
		warn(fault.IBPort, "an InfiniBand port has a link, but no subnet manager answers on it",
			"iberror: *smp query*failed",
			"sminfo: iberror",
			"multicast join failed for ff12:").
			likely(
				"No subnet manager runs on this fabric. Start opensm on one host, or the switch's own. To check:  sminfo",
				"The port is down, is not in the partition, or is a VM's, which may not query the fabric:  ibstat").
			incidental(),
		warn(fault.IBPort, "a program finds no active InfiniBand or Omni-Path port",
			"there are no active ports detected",
			"no hfi units are active",
			"Port number * state is Down",
			"Port number * state is Init",
			"<warn> There are no active ports").
			likely(
				"The cable or the switch's port is down. On {node}:  ibstat",
				"The port stays in Initializing, as no subnet manager runs:  sminfo",
				"This adapter is not meant to be used. Name another, or have MPI use TCP").
			incidental(),
		fail(fault.EFADriver, "InfiniBand's tools cannot open the adapter",
			"can't open UMAD port",
			"can't open MAD port",
			"client_register for mgmt*failed",
			"is ib_umad module loaded",
			"stat of IB device*failed").
			likely(
				"ib_umad is not loaded, or the user or container may not open /dev/infiniband:  modprobe ib_umad",
				"The device is an Ethernet or virtual one, which they cannot query. Name an InfiniBand one:  ibstatus"),
		fail(fault.EFADriver, "a program cannot open the RDMA adapter", "Couldn't get context for the device").
			likely(
				"The user or the container may not use it:  ls -l /dev/infiniband",
				"The RDMA libraries do not fit the kernel's driver:  ibv_devinfo"),
		fail(fault.IBPort, "the subnet manager cannot open its port", "Error from osm_opensm_bind", "No local ports detected!").
			likely(
				"Another copy runs on that port:  pgrep -a opensm",
				"ib_umad is not loaded, or the port is an Ethernet or virtual one:  ibstat"),
		warn(fault.MPISetup, "the InfiniBand driver can register only part of the node's memory",
			"allow registering part of your physical memory").
			then(fault.Fix, "Raise log_num_mtt or log_mtts_per_seg in mlx4_core's options in /etc/modprobe.d, then:  slurmx reboot {node}"),
		fail(fault.MPISetup, "a rank cannot get a context on the Omni-Path adapter",
			"PSM2 can't open hfi unit",
			"Driver initialization failure on /dev/ipath",
			"hfi_userinit: *failed",
			"map_hfi_mem: mmap of*failed",
			"PSM2 was unable to open an endpoint",
			"PSM was unable to open an endpoint").
			likely(
				memlockIsLow,
				"The node's ranks need more contexts than it has. Run fewer, or set PSM2_MAX_CONTEXTS_PER_JOB",
				"Its port is down, or the library does not fit the hfi1 driver:  opainfo"),
		fail(fault.NCCLNetwork, "a program cannot set up its queues or memory for RDMA",
			"Couldn't create IB resources",
			"Couldn't allocate MR",
			"ib_umem_get: failed to get user pages",
			"Failed to modify QP*to RTR",
			"Failed to modify QP*to RTS",
			"Unable to Connect the HCA's through the link").
			likely(
				"With GPU memory, nvidia_peermem is not loaded. Otherwise the limit on locked memory is low:  ulimit -l",
				"The adapters cannot reach each other, or on RoCE the GID is the wrong one:  show_gids",
				"The test or rdma-core does not fit the kernel's driver, or the adapter lacks that transport, as EFA lacks RC"),
	}
}

func rdmaFallbacks() []signature {
	return []signature{
		warn(fault.NCCLNetwork, "an RDMA transfer or connection failed",
			"Completion with error at",
			"Couldn't read remote address",
			"Unexpected CM event",
			"RDMA_CM_EVENT_ADDR_ERROR",
			"RDMA_CM_EVENT_UNREACHABLE",
			"got completion with error",
			"dump error cqe",
			"error cqe on cqn").
			likely(
				"The other side ended first, or runs with other options or another version. Read its output",
				"The adapters cannot reach each other. Check the GID, the MTU and the route, and on RoCE, PFC:  show_gids; ibstat",
				"PCIe ACS or the IOMMU blocks the adapter's access to memory:  lspci -vvv | grep ACSCtl",
				linkIsFaulty).
			fallback(),
		warn(fault.IBPort, "a switch or adapter does not answer a query of the fabric",
			"umad (DR path*bad status",
			"_do_madrpc failed; dport").
			likely(
				"That device is down or restarting, or the link to it is bad. The line gives the path to it:  "+
					"iblinkinfo; ibqueryerrors",
				"The subnet manager is down, or this port may not query the fabric, as in a VM or without its M_Key:  sminfo").
			fallback(),
		warn(fault.MPISetup, "Open MPI's openib cannot use an adapter",
			"Failed to create a completion queue (CQ)",
			"Failed to create a queue pair (QP)",
			"No OpenFabrics connection schemes reported").
			likely(
				"The limit on locked memory is low, if it says Cannot allocate memory:  srun bash -c 'ulimit -l'",
				"openib is too old for the adapter or its driver, and the job may go on without. Use UCX:  "+
					"mpirun --mca pml ucx --mca btl ^openib").
			fallback(),
		warn(fault.EFADriver, "a program's verbs library does not fit the adapter's driver",
			"ibv_exp_query_device: invalid comp_mask",
			"error obtaining device attributes for").
			likely(
				"MPI or UCX was built against another OFED than is installed. Build it again, or use a newer one",
				"OFED's libraries run on the kernel's own modules:  ofed_info -s; modinfo -n ib_core").
			fallback(),
		warn(fault.EFADriver, "libibverbs cannot load one of its providers", "libibverbs: Warning: couldn't").
			likely(
				"It is for an adapter that the node lacks, and this is harmless. To see that yours is listed:  ibv_devinfo",
				"Two RDMA stacks are mixed, as a container's and the host's. Install one, whole:  ls /etc/libibverbs.d").
			fallback(),
		warn(fault.IBPort, "an RDMA adapter's driver logged an error",
			"mlx5_core*failed, status",
			"mlx5_core*TX timeout",
			"mlx5_core*assert_var",
			"infiniband mlx5*failed").
			unless("access_reg", "query_"). // healthy adapters refuse some queries
			likely(
				"A program asked for something that this adapter lacks, or has run out of. If jobs run, it is harmless",
				"The firmware or the driver has a bug, or they do not fit each other:  mlxfwmanager --query",
				"The adapter or its link is faulty, or pause frames hold its traffic. On {node}:  slurmx doctor --node").
			fallback(),
		warn(fault.IBPort, "an InfiniBand port has a link, but was not made active", "state:*PORT_INIT (2)").
			likely(
				"No subnet manager runs, or it does not reach this port:  sminfo",
				"The link came up only seconds ago. On {node}, look again:  ibstat").
			fallback(),
		warn(fault.IBPort, "the subnet manager cannot reach a part of the fabric",
			"SM port is down",
			"ERR 3113: MAD completed in error",
			"ERR 5411: DR SMP Send completed").
			likely(
				"A node or switch was restarting. If it then says SUBNET UP, this is harmless",
				"A link is down or bad, perhaps its own:  ibstat; iblinkinfo; ibqueryerrors").
			fallback(),
		warn(fault.IBErrors, "an InfiniBand link has counted errors",
			"[SymbolErrorCounter == ",
			"[PortRcvErrors == ",
			"[LinkErrorRecoveryCounter == ").
			withRemedy(fault.Fix).
			likely(
				"They are old, or come from reboots. Clear them, and look again under load:  ibqueryerrors -k",
				"If they grow, the cable or its module is bad. Reseat or replace it").
			fallback(),
	}
}
