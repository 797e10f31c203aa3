package explain

import "slurmx/internal/fault"

// mpiLines are from MPI, PMIx and UCX, and from Slurm's plugins for them.
func mpiLines() []signature {
	return []signature{
		fail(fault.MPISetup, "MPI finds no PMI under srun",
			"OMPI was not built with SLURM's PMI",
			"No PMIx server was reachable").
			likely(
				"srun offers another PMI than this MPI has, or none. Choose with --mpi:  srun --mpi=list",
				"This MPI was built without Slurm's PMI or PMIx. Build it again, or start it with mpirun",
				"Another MPI's mpiexec started it:  which mpiexec; ldd PROGRAM | grep mpi"),
		fail(fault.MPISetup, "the job's PMIx cannot use the shared memory of Slurm's or mpirun's",
			"PMIX ERROR: *gds_ds12",
			"PMIX ERROR: *gds_shmem").
			likely(
				"The two are different releases, or a container hides the files. In the job:  export PMIX_MCA_gds=hash",
				"The folder for the files is full: TMPDIR under mpirun, or SlurmdSpoolDir under srun. On {node}:  df -h"),
		fail(fault.MPISetup, "the job's PMIx lacks the munge plugin that the other side uses",
			"Framework: psec",
			"pmix_psec_base_open failed").
			then(fault.Fix, "Build both with munge, or in the job:  export PMIX_MCA_psec=native"),
		fail(fault.MPISetup, "UCX cannot reach a peer from the adapter that it chose", "UCX*ibv_create_ah*failed").
			likely(
				"It uses an adapter that is not on the peers' network. Name the right ones in UCX_NET_DEVICES:  ucx_info -d",
				"On RoCE, the GID is the wrong one, or there is no route to the peer:  show_gids; ip route"),
		fail(fault.MPISetup, "Cray's MPI is to use GPUs, and the program lacks the library for that", "GTL library is not linked").
			then(fault.Fix, "Build it with Cray's wrappers and a craype-accel module, or:  export MPICH_GPU_SUPPORT_ENABLED=0"),
		fail(fault.MPISetup, "a rank cannot open the GPU memory of another on its node",
			"cuIpcOpenMemHandle*invalid",
			"cuIpcOpenMemHandle failed").
			likely(
				"Slurm hides the other GPUs from each task. Ask with --gpus-per-node, or add --gres-flags=allow-task-sharing",
				"The ranks are in different containers, or the GPUs cannot reach each other:  nvidia-smi topo -p2p r"),
		fail(fault.MPISetup, "an RDMA transfer of UCX's failed",
			"Remote operation error on mlx",
			"Remote access*on mlx5_",
			"Local protection*on mlx5_",
			"Local QP operation*on mlx5_",
			"RNR retry count exceeded on",
			"Receive-no-ready retry count exceeded",
			"Local length*on mlx5_",
			"Invalid request on mlx5_").
			after(peerDeaths()...).
			likely(
				"The peer died first, or the program freed a buffer in use. Look for an earlier error in every rank's output",
				"With GPU memory, nvidia_peermem is missing, or PCIe ACS blocks it. To confirm:  UCX_IB_GPU_DIRECT_RDMA=no",
				"UCX or the adapter's firmware has a bug. Try a newer one, or:  UCX_MEMTYPE_CACHE=n"),
		fail(fault.MPISetup, "UCX cannot connect a rank to another",
			"ucp_ep_create(proc=*failed",
			"no active messages transport to",
			"Failed to resolve UCX endpoint").
			likely(
				"UCX_TLS or UCX_NET_DEVICES leaves no transport that both have, or the nodes' adapters differ:  ucx_info -d",
				"The ranks are in separate containers, or may not share memory. Try:  UCX_POSIX_USE_PROC_LINK=n UCX_TLS=^cma",
				"The job is out of memory or locked memory, as at large scale, or the nodes have different UCX versions"),
		fail(fault.MPISetup, "UCX cannot create its queues on the adapter",
			"UCX*ibv_create_*failed: Operation not supported",
			"UCX*ibv_create_*failed: Invalid argument",
			"Failed to create UCP worker").
			likely(
				"UCX does not support the adapter, as older ones do not EFA. Use libfabric:  mpirun --mca pml cm --mca mtl ofi",
				memlockIsLow,
				"This UCX does not fit the RDMA driver or firmware, or UCX_TLS names a transport that is not here:  ucx_info -d"),
		fail(fault.MPISetup, "MPI cannot open the network through libfabric",
			"OFI addrinfo() failed",
			"OFI fi_getinfo() failed",
			"OFI call getinfo failed",
			"OFI fi_open domain failed",
			"OFI endpoint open failed",
			"OFI EP enable failed",
			"OFI fi_fabric failed",
			"OFI get address vector map failed",
			"ofi fabric is not available").
			likely(
				"FI_PROVIDER or I_MPI_FABRICS names a network that is not here, or it loads another libfabric:  fi_info -l",
				"The limit on locked memory is low, or the ranks have used up the adapter:  srun bash -c 'ulimit -l'",
				"On Slingshot, the step was given no VNI. Start it with srun, and on one node add --network=single_node_vni",
				"The adapter's port is down, or the nodes choose different adapters"),
		fail(fault.MPISetup, "a transfer of MPI's through libfabric failed",
			"OFI poll failed",
			"OFI tagged *failed (",
			"The Open MPI OFI MTL is aborting",
			"Error returned from fi_cq_read").
			after(peerDeaths()...).
			likely(
				anotherRankDied,
				"The adapter is out of queues or memory. Run fewer ranks on it, or on Slingshot:  FI_CXI_RX_MATCH_MODE=hybrid",
				"A message is larger than its buffer, or libfabric or its provider has a bug. Try another FI_PROVIDER:  fi_info -l",
				linkIsFaulty),
		fail(fault.MPISetup, "MVAPICH cannot bind its ranks to the job's CPUs", "Error parsing CPU mapping string").
			then(fault.Fix, "Leave the binding to Slurm:  export MV2_ENABLE_AFFINITY=0"),
		fail(fault.MPISetup, "Intel MPI cannot use the network that it was told to",
			"fabric is not available and fallback fabric is not enabled").
			after(fault.EFAMemlock, fault.EFADriver).
			likely(
				"I_MPI_FABRICS or I_MPI_DAPL_PROVIDER names one that this node lacks:  env | grep ^I_MPI; ibv_devinfo",
				"The adapter's driver is not loaded, as after a kernel update, or its port is down. On {node}:  ibstat",
				memlockIsLow),
		fail(fault.MPISetup, "Open MPI lacks a component that it was told to use, or has none that works",
			"A requested component was not found",
			"No components were able to be opened in the",
			"PML * cannot be selected").
			likely(
				"An --mca option or OMPI_MCA_ variable names one that this build lacks:  env | grep ^OMPI_MCA; ompi_info",
				"Its library is missing, or it finds no adapter. To see which:  --mca pml_base_verbose 10",
				"Two installations are mixed, or this one was moved and needs OPAL_PREFIX"),
		fail(fault.MPISetup, "MPI ranks cannot reach each other",
			"MPI processes are unable to reach each other",
			"at least one MPI process is unreachable",
			"Open MPI failed to TCP connect",
			"btl_tcp*connect() to*failed",
			"received unexpected process identifier",
			"Open MPI detected an inbound MPI TCP connection",
			"Open MPI accepted a TCP connection from what",
			"daemon was unable to complete a TCP connection").
			after(peerDeaths()...).
			likely(
				"It uses an interface that is local to each node, such as docker0. Name the right one:  --mca btl_tcp_if_include eth0",
				"A firewall blocks TCP between the nodes",
				"The btl or pml setting leaves out self, or leaves no network or interface that all nodes have:  env | grep ^OMPI_MCA"),
		fail(fault.MPISetup, "mpirun finds no network interface to use",
			"No network interfaces were found for out-of-band",
			"None of the TCP networks specified to be included",
			"No usable network interfaces were found on this host",
			"No sockets were able to be opened on the available").
			likely(
				"oob_tcp_if_include or prte_if_include names one that this node lacks:  env | grep _MCA_; ip -br addr",
				"The node or the container has no interface that is up"),
		fail(fault.MPISetup, "the nodes run different versions of Open MPI", "detected a mismatch in versions between two processes").
			then(fault.Fix, "Load the same one on every node. To compare them:  srun ompi_info --version"),
		warn(fault.MPISetup, "Open MPI cannot create its temporary files or shared memory",
			"A system call failed during *shared memory",
			"A system call failed during sm BTL").
			likely(
				"TMPDIR or /dev/shm is missing, full or closed to this user on that node:  df -h /tmp /dev/shm",
				"Another job's epilog or clean-up removed the files, or several mpiruns share one folder. Give each its own TMPDIR",
				"Another rank had already ended. Look for an earlier error",
				"If it cannot allocate memory, the job's address space is limited:  srun bash -c 'ulimit -v'").
			apart(),
		fail(fault.MPISetup, "Open MPI cannot set up a transport between its ranks", "PML add procs failed").
			likely(
				"The btl, mtl or pml setting leaves none that works between them:  env | grep ^OMPI_MCA; ompi_info",
				"Shared memory or the adapter cannot be opened:  df -h /dev/shm /tmp; srun bash -c 'ulimit -l'",
				"This Open MPI has a bug, or does not fit the PMI that starts it. Try a newer one, or mpirun in place of srun"),
		fail(fault.MPISetup, "MPI's helper on a node cannot connect back to mpiexec", "HYDU_sock_connect*unable to connect from").
			likely(
				"The first node's name resolves to a wrong address, there or on the other node:  getent hosts NAME",
				"A firewall is in the way, or it chose the wrong interface. Name one with -iface",
				"mpiexec had already ended. Look for an earlier error"),
		fail(fault.MPISetup, "MPI cannot start",
			"PMI2_Init failed",
			"PMIX ERROR: UNREACHABLE",
			"PMIX ERROR: NO-PERMISSIONS",
			"OPAL ERROR: Unreachable",
			"OPAL ERROR: Not initialized",
			"pmixp_*Cannot bind",
			"An error occurred in MPI_Init",
			"Fatal error in *MPI_Init",
			"Fatal error in internal_Init",
			"It looks like *init failed for some reason",
			"PMIx_Init failed",
			"PMI_Init returned",
			"PMI_KVS_Get returned",
			"PMI2_Job_GetId returned",
			"_pmi_inet_listen_socket_setup",
			"PMII_singinit: execv failed").
			likely(
				"srun offers another PMI than this MPI has, or none. Choose one that both have:  srun --mpi=list",
				"The job cannot use PMIx's folder under SlurmdSpoolDir or /tmp, as in a container without enroot's PMI hook",
				"MPI or its libraries differ between nodes, or it cannot open the network device. Its first error says which",
				"A node died, or a firewall blocks the nodes from each other"),
	}
}
