package explain

import "slurmx/internal/fault"

func fabricLines() []signature {
	return []signature{
		fail(fault.CloudSecurityGroup, "EFA traffic does not pass between nodes",
			"EFA health checks did not run successfully",
			"security group that allows all inbound and outbound traffic"),
		fail(fault.CloudSecurityGroup, "an EFA device has never heard from its peer", "Unreachable remote").
			likely(
				"A security group does not allow all traffic to and from itself:  slurmx doctor --cloud",
				"The nodes are in different zones or VPCs, which EFA does not cross",
				"The peer's process, instance or EFA device is down:  slurmx doctor --fleet"),
		fail(fault.NCCLTimeout, "the peer's EFA device answers, but its process does not",
			"Unresponsive receiver*handshake failed",
			"Bad queue pair (QP) number",
			"Invalid receiver queue pair number").
			likely(
				"The peer's process died or is stuck. Look for an earlier error in every rank's output",
				"The nodes have different libfabric versions:  fi_info --version",
				"A security group does not allow all traffic to and from itself:  slurmx doctor --cloud"),
		fail(fault.EFAErrors, "a peer stopped answering over EFA", "Unresponsive receiver", "Unresponsive remote").
			withRemedy(fault.Fix).
			after(peerKills()...).
			likely(
				"The peer's process or node died first. Look for an earlier error in every rank's output",
				"If it is at the job's start, a security group does not allow all traffic to and from itself:  slurmx doctor --cloud",
				"The peer's EFA device is faulty:  slurmx doctor --fleet"),
		fail(fault.EFAHung, "an EFA device does not answer its driver",
			"efa*Wait for completion (polling) timeout",
			"efa*didn't send any completion for admin",
			"efa*Admin queue is closed",
			"efa*device sent a completion but the driver didn't"),
		warn(fault.EFAErrors, "an EFA device refused a command", "efa*Failed to process command").
			unless("err -12").
			then(fault.Fix, "Nothing, unless a job failed then. If one did, upgrade the EFA installer's packages, "+
				"and run fewer ranks on each device"),
		fail(fault.EFADriver, "the EFA or RDMA modules were not built for this kernel",
			"Module efa not found",
			"could not insert 'efa'",
			"efa: Unknown symbol",
			"efa: disagrees about version",
			"efa_nv_peermem*Unknown symbol"),
		fail(fault.EFADriver, "there are no RDMA devices",
			"Failed to get IB devices list",
			"No IB devices found",
			"sys files not found (/sys/class/infiniband").
			likely(
				"ib_uverbs or the adapter's driver is not loaded. On {node}:  lsmod | grep ib_uverbs",
				"The node has no adapter, or the container lacks /dev/infiniband",
				"The driver cannot start the adapter, as with old firmware:  dmesg | grep -iE 'mlx|efa'"),
		fail(fault.EFADriver, "libibverbs has no provider for the adapter", "no userspace device-specific driver found").
			then(fault.Fix, "Install ibverbs-providers, OFED's or the EFA installer's packages, in the container too. Then:  ibv_devinfo"),
		fail(fault.EFADriver, "nvidia_peermem does not load",
			"could not insert 'nvidia_peermem'",
			"could not insert 'nv_peer_mem'",
			"Unknown symbol ib_register_peer_memory_client").
			likely(
				"The NVIDIA driver was built before the RDMA stack was installed. Install the driver again",
				"The kernel's own RDMA modules do not support it. Use DMA-BUF with the open NVIDIA modules, or install DOCA-OFED"),
		fail(fault.EFAMemlock, "the limit on locked memory is too low for RDMA",
			"RLIMIT_MEMLOCK is",
			"RLIMIT_MEMLOCK too small",
			"memlock limit*too low",
			"Please set max locked memory").
			unless("is unlimited").
			then(fault.Fix, "On {node}, set LimitMEMLOCK=infinity in slurmd's unit. Jobs also inherit the login node's limit, "+
				"unless slurm.conf has PropagateResourceLimitsExcept=MEMLOCK. To check:  srun bash -c 'ulimit -l'"),
		fail(fault.EFAMemlock, "RDMA cannot get memory",
			"ibv_reg_mr*Cannot allocate memory",
			"ibv_create_cq*Cannot allocate memory",
			"ibv_create_qp*Cannot allocate memory",
			"rdma_iba_hca_init*cannot create cq",
			"Unable to register memory*Cannot allocate memory",
			"Unable to register memory*RC: -12",
			"Libfabric error: (-12)",
			"Unable to register MR*Cannot allocate memory",
			"Failed to register*memory*Cannot allocate memory",
			"efa*Failed to process command*err -12",
			"NET/OFI Couldn't*Cannot allocate memory",
			"ibv_reg_dmabuf_mr*Cannot allocate memory").
			likely(
				"The job's limit on locked memory is low. Set LimitMEMLOCK=infinity in slurmd's unit. To see it:  srun bash -c 'ulimit -l'",
				"The job has used up the adapter's queues or memory regions. Use fewer ranks or communicators, or a smaller NCCL_BUFFSIZE",
				"The node is out of memory or huge pages, or the GPU of BAR1 space:  nvidia-smi -q -d MEMORY"),
	}
}
