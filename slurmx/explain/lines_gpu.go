package explain

import (
	"fmt"

	"slurmx/internal/fault"
	"slurmx/internal/kernlog"
)

const gpuOrDriverFailed = "The GPU or its driver failed. On the node:  dmesg | slurmx explain -"

// gpuLines add to package kernlog, which reads the Xids.
func gpuLines() []signature {
	return []signature{
		fail(fault.GPUFabricManager, "the fabric manager's version is not the driver's",
			"fabric manager NVIDIA GPU driver interface version*match",
			"fabric manager NVIDIA GPU driver interface version*compatible",
			"nvidia-nvswitch: Version mismatch").
			then(fault.Fix, "Install the fabric manager of exactly the driver's version, hold both packages, then:  "+
				"systemctl restart nvidia-fabricmanager"),
		fail(fault.GPUFabricManager, "the fabric manager finds no NVSwitch",
			"NV_WARN_NOTHING_TO_DO").
			withRemedy(fault.Fix).
			likely(
				"The node has PCIe GPUs, or is a GB200, and needs none:  systemctl disable --now nvidia-fabricmanager",
				"It is a B200 or B300, which needs nvlsm and ib_umad, and the systemd unit to start it:  modprobe ib_umad",
				"It is a VM that was not given the NVSwitches:  lspci -d 10de:"),
		fail(fault.GPUFabricManager, "the fabric manager's config or files are wrong",
			"fabric manager config file item",
			"failed to open*fabric*topology file",
			"Kernel module*ib_umad*has not been loaded").
			then(fault.Fix, "Fix what the error names, then:  systemctl restart nvidia-fabricmanager"),
		fail(fault.GPUMismatch, "the NVIDIA kernel module and its libraries are different versions",
			"NVRM: API mismatch",
			"NVRM: this kernel module has the version",
			"Driver/library version mismatch",
			"NVML_ERROR_LIB_RM_VERSION_MISMATCH",
			"unsupported display driver / cuda driver combination",
			"kernel version*does not match DSO version").
			likely(
				"The driver was upgraded while its old kernel module stayed loaded:  slurmx reboot {node}",
				"If a reboot does not help, two drivers are installed, or the initramfs has the old one:  "+
					"cat /proc/driver/nvidia/version; dkms status",
				"The container or LD_LIBRARY_PATH has its own libcuda or libnvidia-ml, as in CUDA's compat folder"),
		fail(fault.GPULost, "the driver lists a GPU that it could not start",
			"Unable to determine the device handle for GPU*: Not Found").
			likely(
				"This driver does not support the GPU, or needs the open or the closed kernel modules for it. On {node}:  "+
					"dmesg | grep NVRM",
				"The GPU is stuck, or has failed:  slurmx reboot {node}"),
		fail(fault.GPULost, "the driver cannot reach a GPU",
			"fallen off the bus",
			"GPU is lost",
			"GPU_IS_LOST",
			"Unable to determine the device handle for GPU",
			"nvidia*Unable to change power state from D3cold").
			then(fault.Reboot, "Reboot the node:  slurmx reboot {node}  If it comes back, check the GPU's power, cooling and slot"),
		fail(fault.GPULost, "the driver cannot start a GPU",
			"RmInitAdapter failed",
			"RmInitAdapter: Cannot initialize",
			"unexpected WPR2 already up",
			"rm_init_adapter failed").
			likely(
				"The GPU is stuck, or has failed:  slurmx reboot {node}",
				"This driver or its firmware does not fit the GPU. Try the open kernel modules, or another release",
				"The BIOS or the VM does not map it. Check Above 4G decoding, the IOMMU and passthrough"),
		fail(fault.GPUMemory, "a GPU cannot remap its bad memory",
			"Remapping Failure Occurred*: Yes",
			"row remapping failure",
			"SRAM Threshold Exceeded*: Yes").
			unless(": no"),
		fail(fault.GPURemap, "a GPU waits for a reset to retire bad memory",
			"Pending Page Blacklist*: Yes",
			"Pending          *: Yes",
			"pending row remap",
			"Pending page retirements").
			unless("no pending", ": no", "pass"),
		fail(fault.GPUECC, "a GPU had an uncorrectable memory error",
			"uncorrectable ECC error encountered",
			"cudaErrorECCUncorrectable",
			"CUDA_ERROR_ECC_UNCORRECTABLE",
			"double-bit ECC error(s)",
			"DCGM_FR_VOLATILE_DBE"),
		fail(fault.GPUNVLink, "an NVLink failed",
			"uncorrectable NVLink error",
			"CUDA_ERROR_NVLINK_UNCORRECTABLE",
			"NVLink*training failed",
			"DCGM_FR_NVLINK_DOWN",
			"NVLink link*is currently down").
			then(fault.Reboot, "Reboot the node:  slurmx reboot {node}  If it comes back, the link or its bridge is faulty:  "+
				"nvidia-smi nvlink -e"),
		fail(fault.GPUNVLink, "an access to another GPU's memory failed", "Invalid access of peer GPU memory over nvlink").
			withRemedy(fault.Fix).
			likely(
				"A GPU or an NVLink failed, if the kernel logged an Xid for it. On {node}:  dmesg | slurmx explain -",
				"The job used memory that a peer had freed, or the peer died first"),
		fail(fault.GPURecovery, "the driver asks for a GPU reset",
			"GPU requires reset",
			"NV_ERR_RESET_REQUIRED",
			"uvm encountered global fatal error",
			"GPU Recovery Action*: Re"),
		fail(fault.GPURecovery, "nvidia-smi cannot read a GPU", "ERR! / ERR!", "Product Brand  *: Unknown Error"),
		fail(fault.GPUHung, "a GPU's firmware stopped answering",
			"Timeout waiting for RPC from GSP",
			"waiting for RPC response from GPU",
			"RC watchdog: GPU is probably locked",
			"nvidia-modeset: ERROR: GPU*Error while waiting for GPU progress").
			then(fault.Reboot, "Reboot the node:  slurmx reboot {node}  If other nodes get it too, it is a bug of the driver. "+
				"Try another release"),
		fail(fault.GPUFabric, "the NVLink fabric is not usable",
			"detected NVSwitch fatal error",
			"NVSwitch failure detected"),
		fail(fault.GPUFabric, "the fabric manager could not set up the GPUs and NVSwitches",
			"failed to configure all the available GPUs or NVSwitches").
			likely(
				"It started before the driver was ready, as from a boot script. On {node}:  systemctl restart nvidia-fabricmanager",
				"The GPUs were not reset since it last ran, or a GPU or NVSwitch has failed:  slurmx reboot {node}"),
		fail(fault.GPUFabric, "NCCL cannot set up NVLink SHARP", "Failed to bind NVLink SHARP (NVLS)", "transport/nvls.cc*Cuda failure").
			unless("out of memory", "not yet initialized").
			after(fault.GPUFabricManager, fault.NCCLIMEX).
			likely(
				"The fabric manager was restarted without a reset of the GPUs, or an NVSwitch failed:  slurmx reboot {node}",
				"This driver, VM or container does not support it. To run without:  export NCCL_NVLS_ENABLE=0"),
		passed(fault.GPUFabricManager, "Successfully configured all the available"),
		fail(fault.GPUFabricManager, "the fabric manager did not start",
			"Failed to start NVIDIA fabric manager",
			"nvidia-fabricmanager.service: Failed with result",
			"nvidia-fabricmanager.service: Control process exited",
			"Job for nvidia-fabricmanager.service failed",
			"ExecStart=*fabricmanager*status=1/FAILURE",
			"nv-fabricmanager*failed! Exit code",
			"Failed to start nvidia-fabricmanager").
			after(fault.GPUDriver, fault.GPUMismatch, fault.GPULost, fault.GPUUnsupported).
			likely(
				"Its version is not exactly the driver's:  nv-fabricmanager --version; nvidia-smi",
				"The driver was not loaded yet. On {node}:  systemctl restart nvidia-fabricmanager",
				"The node has no NVSwitch, or one has failed:  journalctl -u nvidia-fabricmanager | slurmx explain -"),
		fail(fault.GPUFabricManager, "CUDA waits for the fabric manager",
			"system not yet initialized",
			"cudaErrorSystemNotReady",
			"CUDA_ERROR_SYSTEM_NOT_READY",
			"cudaGetDeviceCount returned 802").
			after(fault.GPUDriver, fault.GPUMismatch, fault.GPULost, fault.GPUUnsupported).
			likely(
				"It is not running. On {node}:  systemctl restart nvidia-fabricmanager",
				"It is not installed, or not of exactly the driver's version:  nv-fabricmanager --version; nvidia-smi",
				"It cannot set up an NVSwitch:  journalctl -u nvidia-fabricmanager | slurmx explain -"),
		fail(fault.GPUUnsupported, "another driver holds the GPU, or it needs the open kernel modules",
			"NVIDIA probe routine was not called",
			"Nouveau kernel driver is currently in use",
			"requires use of the NVIDIA open kernel modules"),
		fail(fault.GPUUnsupported, "the driver says that it does not support a GPU",
			"NVRM: *is not supported by",
			"is not supported by the NVIDIA*driver release").
			likely(
				"The driver is too old or too new for it, or it needs the open kernel modules or a vGPU driver",
				"If the node's other GPUs of that model work, this one has failed:  slurmx reboot {node}"),
		warn(fault.GPUUnsupported, "the driver's installer finds no GPU that it supports",
			"You do not appear to have an NVIDIA GPU supported by").
			likely(
				"The host has no NVIDIA GPU, which is harmless while building an image:  lspci -d 10de:",
				"This release of the driver is too old or too new for the GPU").
			fallback(),
		fail(fault.GPUUnsupported, "the GPU's memory was given no valid address", "NVRM: This PCI I/O region assigned").
			then(fault.Fix, "Turn on Above 4G decoding in the BIOS, or give the VM more MMIO space. Else boot with pci=realloc"),
		fail(fault.GPUUnsupported, "the GPU was given no interrupt", "NVRM: Can't find an IRQ").
			then(fault.Fix, "Check the BIOS's settings for PCI, or the VM's for passthrough, and that the kernel has no pci=nomsi"),
		warn(fault.GPULeftover, "the GPU is in use, so it cannot be reset or change its MIG mode",
			"MIG mode is in pending*state",
			"GPU*: In use by another client",
			"is currently being used by one or more other processes",
			"GPU *is currently in use by another process").
			then(fault.Fix, "Stop what holds it, such as slurmd, DCGM and nvidia-persistenced, or:  slurmx reboot {node}  "+
				"To see what does:  fuser -v /dev/nvidia*"),
		fail(fault.GPUDriver, "the NVIDIA driver is not loaded",
			"couldn't communicate with the NVIDIA driver",
			"Module nvidia not found",
			"could not insert 'nvidia'",
			"could not insert 'nvidia_3",
			"could not insert 'nvidia_current'",
			"Error inserting nvidia (",
			"Error inserting nvidia_current",
			"failed to load the NVIDIA kernel module",
			"Driver Not Loaded",
			"NVRM: No NVIDIA GPU found",
			"NVRM: No NVIDIA graphics adapter",
			"Failed to query NVIDIA devices",
			"None of the NVIDIA devices were initialized").
			likely(
				"It is not installed, or was not built for this kernel, as after an update. On {node}:  dkms status; modprobe nvidia",
				"Secure Boot refuses it, or nouveau or vfio holds the GPU:  dmesg | grep -iE 'nvrm|nouveau|lockdown'",
				"The node has no NVIDIA GPU, or the container was given none:  lspci -d 10de:",
				"This release of the driver does not support the GPU:  dmesg | grep NVRM"),
		fail(fault.GPUDriver, "the NVIDIA driver could not take over one or more GPUs", "NVIDIA probe routine failed").
			likely(
				"If the node's other GPUs work, this one has failed:  slurmx reboot {node}",
				"nouveau or vfio holds it, or the BIOS did not map it. The lines before this one say which:  dmesg | grep NVRM",
				"This release of the driver does not support it"),
		warn(fault.GPUSlowdown, "a GPU is throttled by its hardware",
			"HW Slowdown*: Active",
			"HW Thermal Slowdown*: Active",
			"HW Power Brake Slowdown*: Active").
			withRemedy(fault.Fix).
			likely(
				"It is too hot. Check its fans and airflow. On {node}:  nvidia-smi -q -d TEMPERATURE,PERFORMANCE",
				"A power supply or cable has failed, or the server caps its power:  ipmitool sel elist",
				"If neither, it is stuck in that state:  slurmx reboot {node}"),
		warn(fault.GPUXid, "the driver logged an Xid that needs no action by itself", ignoredXidLines()...).
			then(fault.None, "Nothing, unless it keeps coming back"),
		// Package kernlog could not read it, as when the address was masked or the line was cut.
		warn(fault.GPUXid, "the driver logged an Xid, in a line that is cut or changed", "NVRM: Xid (").
			withRemedy(fault.Fix).
			likely(
				"The GPU or its driver failed. Give the line as the kernel wrote it. On {node}:  dmesg | slurmx explain -",
				"With 13, 31 or 43, a job's code has a bug, and the node is fine"),
		fail(fault.GPULeftover, "CUDA cannot open a GPU", "CUDA-capable device*busy or unavailable").
			likely(
				"Another process holds it in exclusive mode, or has all its memory. On {node}:  nvidia-smi",
				"It has failed, or waits for a reset:  dmesg | slurmx explain -",
				"MPS, MIG or a vGPU licence is not set up"),
		fail(fault.CUDAVersion, "CUDA finds no driver that is new enough",
			"CUDA driver version is insufficient",
			"cudaErrorInsufficientDriver").
			likely(
				"The driver is older than the job's CUDA. Upgrade it, or use an older CUDA:  nvidia-smi",
				"The node has no driver, or the container was not given it. Inside the job:  nvidia-smi",
				"An old or stub libcuda comes first on LD_LIBRARY_PATH"),
		fail(fault.CUDAVersion, "the job's libcuda is newer than the loaded driver",
			"forward compatibility was attempted on non supported HW").
			after(fault.GPUMismatch).
			likely(
				"The driver was upgraded, and the node not rebooted:  slurmx reboot {node}",
				"The container brings CUDA's compat libraries, which this GPU cannot use. Remove them, or upgrade the driver"),
		fail(fault.CUDAVersion, "the job loads another cuDNN than the one it was built for", "cuDNN version incompatibility").
			then(fault.Fix, "Take the other cuDNN off LD_LIBRARY_PATH"),
		fail(fault.CUDAVersion, "the job or one of its libraries was not built for this GPU",
			"no kernel image is available for execution",
			"is not compatible with the current PyTorch installation").
			then(fault.Fix, "Install or make a build for this GPU, or ask for a model that it supports:  nvidia-smi "+
				"--query-gpu=name,compute_cap --format=csv"),
		fail(fault.CUDAVersion, "the job's CUDA is newer than the driver",
			"NVIDIA driver on your system is too old",
			"PTX was compiled with an unsupported toolchain",
			"unsatisfied condition: cuda>=").
			then(fault.Fix, "Upgrade the driver, or use a build for the CUDA version that this shows:  nvidia-smi"),
		fail(fault.CUDAVersion, "the job cannot find a CUDA library that it was built for",
			"libcudart.so*cannot open shared object",
			"libcudnn*cannot open shared object",
			"libcublas*cannot open shared object",
			"libcusparse*cannot open shared object",
			"libcusolver*cannot open shared object",
			"libcufft.so*cannot open shared object",
			"libcurand.so*cannot open shared object",
			"libnvrtc*cannot open shared object",
			"libcupti.so*cannot open shared object",
			"libnccl.so*cannot open shared object",
			"Unable to load any of {libcudnn").
			unless("dso_loader"). // TensorFlow goes on without it
			then(fault.Fix, "Install the version that the error names, or load its module, and put it on LD_LIBRARY_PATH"),
		fail(fault.CUDAUnavailable, "the job loads the toolkit's stub of libcuda, and not the driver's", "CUDA driver is a stub library").
			then(fault.Fix, "Take the stubs folder off LD_LIBRARY_PATH, and check that the job sees the driver:  nvidia-smi"),
		fail(fault.CUDAUnavailable, "NVML cannot open the GPUs", "Failed to initialize NVML: Unknown Error").
			likely(
				"In a container that worked at first, a systemd reload took its devices. Restart it, and pass them with CDI or --device",
				"The container or job was never allowed the devices. Check no-cgroups in the NVIDIA runtime's config.toml",
				"The driver or a GPU has failed. On {node}:  slurmx doctor --node"),
		fail(fault.CUDAUnavailable, "CUDA finds no driver where the job runs",
			"Found no NVIDIA driver",
			"libcuda.so*cannot open shared object",
			"NVML Shared Library Not Found").
			likely(
				"The container was not given the driver. enroot's hook needs NVIDIA_VISIBLE_DEVICES=all and "+
					"NVIDIA_DRIVER_CAPABILITIES=compute,utility; Apptainer needs --nv, and Docker --gpus",
				"It ran on a login or CPU node, or the job asked for no GPU. Ask with --gres, and inside the job:  nvidia-smi -L",
				"The driver is not installed or not loaded, or libcuda is not on the paths. On {node}:  slurmx doctor --node"),
		fail(fault.CUDAUnavailable, "CUDA found no usable GPU",
			"no CUDA-capable device is detected",
			"No CUDA GPUs are available",
			"CUDA_ERROR_NO_DEVICE",
			"CUDA unknown error",
			"CUDA driver initialization failed",
			"No devices were found",
			"Failed to initialize NVML: Insufficient Permissions",
			"GPU access blocked by the operating system",
			"cudaErrorNoDevice",
			"cuInit*CUDA_ERROR_UNKNOWN",
			"cuda*error*: unknown error",
			"cudaErrorUnknown",
			"only supported with GPUs, no GPUs found",
			"No compatible CUDA device is available",
			"No supported gpu backend found!",
			"FAILED_PRECONDITION: No visible GPU devices",
			"Attempting to deserialize object on a CUDA device").
			likely(
				"The job or its container was given no GPU, or CUDA_VISIBLE_DEVICES hides it. Ask with --gres, and inside the job:  "+
					"nvidia-smi -L",
				"The driver or nvidia_uvm is not loaded, or a GPU has failed. On {node}:  slurmx doctor --node",
				"The job's CUDA or libcuda does not fit the driver:  nvidia-smi",
				"Under pyxis, NVIDIA_VISIBLE_DEVICES is not set, so enroot's hook adds no GPU. Set it to all"),
		fail(fault.CUDAUnavailable, "the job uses a GPU number that it cannot see",
			"invalid device ordinal",
			"CUDA_ERROR_INVALID_DEVICE:",
			"device >= 0 && device < num_gpus INTERNAL").
			likely(
				"It starts more ranks than it has GPUs, or names a GPU by the node's number. Its own count from 0:  nvidia-smi -L",
				"--gpus-per-task or CUDA_VISIBLE_DEVICES leaves each rank one GPU, which is GPU 0",
				"If it is only on some nodes, a GPU or the driver has failed there:  slurmx doctor --node"),
		fail(fault.CUDAVersion, "the job's PyTorch was built without CUDA or NCCL",
			"Torch not compiled with CUDA enabled",
			"Distributed package doesn't have NCCL built in").
			then(fault.Fix, "Install a build for Linux with CUDA. To see which this is:  "+
				"python -c \"import torch; print(torch.__version__)\""),
		fail(fault.CUDAUnavailable, "CUDA cannot start",
			"CUDA error*: initialization error",
			"Cuda failure*initialization error",
			"cudaErrorInitializationError",
			"CUDA_ERROR_NOT_INITIALIZED",
			"cudaGetDevice*initialization error",
			"cudaGetDeviceCount returned 3").
			likely(
				"The program used CUDA and then forked, or never initialised it. Start its workers with multiprocessing's spawn method",
				"The fabric manager or nvidia_uvm is missing, or a GPU is stuck. On {node}:  slurmx doctor --node",
				"MIG is on, and the GPU has no instances:  nvidia-smi -L"),
		warn(fault.GPUPersistence, "the persistence daemon did not start",
			"nvidia-persistenced.service: Failed with result",
			"nvidia-persistenced.service failed",
			"nvidia-persistenced failed to initialize").
			after(fault.GPUDriver, fault.GPUMismatch, fault.GPULost).
			likely(
				"The driver is not loaded, or is another version. On {node}:  nvidia-smi",
				"A copy runs already, or its user may not write /var/run/nvidia-persistenced:  pgrep -a nvidia-persist"),
		fail(fault.NeuronCount, "a Neuron device has failed",
			"NRT_EXEC_HW_ERR").
			unless("skipping", "hw_err_collectives"),
		fail(fault.NeuronCount, "the program finds no Neuron device", "No neuron devices found", "Cannot find Neuron devices").
			unless("skipping").
			withRemedy(fault.Fix).
			likely(
				"The driver is not loaded, as after a kernel update. On {node}:  modprobe neuron; neuron-ls",
				"The instance has none, or the container was not given /dev/neuron*",
				"The devices have failed:  slurmx reboot {node}"),
		fail(fault.NCCLTimeout, "a Neuron device is stuck waiting for the other ranks", "NRT_EXEC_HW_ERR_COLLECTIVES").
			after(peerDeaths()...).
			likely(
				"Another rank failed or is stuck. Look for an earlier error in every rank's output",
				"A Neuron device or its link failed:  slurmx doctor --fleet"),
	}
}

// ignoredXidLines match the Xids that kernlog ignores, less the one that harmlessLines explains.
func ignoredXidLines() (patterns []string) {
	const cleanupAfterKill = 45
	for _, code := range kernlog.IgnoredXids() {
		if code != cleanupAfterKill {
			patterns = append(patterns, fmt.Sprintf("NVRM: Xid (*): %d,", code))
		}
	}
	return patterns
}
