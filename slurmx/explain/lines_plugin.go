package explain

import "slurmx/internal/fault"

// pluginLines are about Slurm's plugins, and other code that links with it, that do not build or load.
func pluginLines() []signature {
	return []signature{
		// Slurm goes on to say that it cannot find the plugin, which is there.
		fail(fault.SlurmPlugin, "a plugin is there, and lacks a symbol",
			"plugin_load_from_file: dlopen*undefined symbol",
			"plugin_load_from_file: dlopen*symbol not found",
			"symbol lookup error: */slurm/*undefined symbol",
			"Plugin loading failed due to missing symbols").
			likely(
				"It was built against another version of Slurm or of a library. Rebuild it. To see what it lacks:  ldd -r FILE",
				"Slurm was linked with -z now, as some distributions do. Its plugins need lazy binding, so build it with -Wl,-z,lazy",
				"A setting names a plugin of another kind, such as rest_auth/jwt for auth/jwt:  slurmx lint SLURM_CONF").
			conclusive(),
		fail(fault.SlurmPlugin, "a build cannot find Slurm's or munge's development files",
			"slurm/spank.h: No such file",
			"slurm/slurm*.h: No such file",
			"Slurm libraries/headers not found",
			"cannot find -lmunge",
			"undefined reference to `slurm_").
			likely(
				"Their package is not installed: slurm-devel, libslurm-dev or slurm-smd-dev, and munge-devel or libmunge-dev",
				"Slurm is under another prefix, or -lslurm comes before the sources. Give the build its include and lib folders",
				"The code is for another Slurm release. libslurmdb, for one, became part of libslurm in 19.05",
				"The build runs a test program, which needs slurm.conf. See config.log"),
		fail(fault.SlurmVersion, "a program's bindings do not fit this Slurm",
			"Incorrect slurm version detected",
			"pyslurm.c:*: error: ",
			"ImportError: *undefined symbol: slurm").
			likely(
				"This release of PySlurm, or of the program, is for another Slurm. Build the one for this version:  sinfo -V",
				"It finds the headers or the library of another Slurm installation:  ldconfig -p | grep libslurm",
				"If it does not compile, its Cython or Python may be too new for it"),
		fail(fault.PackageUnavailable, "a package that Slurm's RPMs need is not installed", " is needed by slurm-").
			then(fault.Fix, "Install what the line starts with. Its repository, such as EPEL or CRB, may be off:  dnf provides NAME"),
		removedPlugin("select/cons_res", "23.11", "Set SelectType=select/cons_tres"),
		removedPlugin("select/cray_aries", "24.05", "Set SelectType=select/cons_tres"),
		removedPlugin("accounting_storage/filetxt", "20.11", "Use slurmdbd or JobCompType=jobcomp/filetxt, and not this storage type"),
		removedPlugin("mpi/openmpi", "20.02", "Set MpiDefault to pmix or none"),
		removedPlugin("sched/hold", "21.08", "Set SchedulerType=sched/backfill"),
		removedPlugin("topology/hypercube", "23.11", "Set TopologyPlugin=topology/tree"),
		removedPlugin("topology/3d_torus", "25.05", "Set TopologyPlugin=topology/tree"),
		removedPlugin("node_features/knl_generic", "25.11", "Delete NodeFeaturesPlugins"),
		fail(fault.MPISetup, "the MPI plugin that the job asks for does not load",
			"invalid MPI type",
			"srun: error:*plugin name for mpi/",
			"srun: error:*Cannot create context for mpi/",
			"srun: error: cannot create mpi context",
			"Invalid MPI plugin name",
			"srun: error: cannot find mpi plugin",
			"srun: error:*can not load PMIx").
			likely(
				"Slurm was built without it, or its package is not installed. Choose one that it has:  srun --mpi=list",
				"The PMIx library that it was built with is missing on this host, or is another version"),
		harmless("unless jobs use srun --mpi=pmix; Slurm tried a PMIx plugin, and could not load its library",
			"can not load PMIx library",
			"plugin name for mpi/pmix",
			"Cannot create context for mpi/pmix").
			then(fault.None, "If jobs use PMIx, put the library that Slurm was built with on every node, where the loader finds it, "+
				"and restart slurmd:  ldconfig -p | grep libpmix"),
		warn(fault.SlurmPlugin, "a SPANK plugin in plugstack.conf does not load; Slurm goes on if it is optional",
			"spank:*Dlopen of plugin file failed",
			"spank:*Plugin file not found",
			"spank:*cannot open shared object").
			unless("spank_pyxis").
			then(fault.Fix, "Correct its path in plugstack.conf, and see what it lacks:  ldd PLUGIN.so").
			incidental(),
		fail(fault.SlurmPlugin, "a program cannot find the libslurm that it was built with", "libslurm*cannot open shared object").
			unless("spank_pyxis", "plugin_load_from_file").
			likely(
				"It was built for another Slurm release, as before an upgrade. Rebuild it. To see what is there:  "+
					"ldconfig -p | grep libslurm",
				"Slurm's lib folder is not on the library path, or is not mounted here or in the container:  ldd PROGRAM").
			conclusive(),
		fail(fault.SlurmPlugin, "a library that Slurm or its plugin needs cannot be found",
			"plugin_load_from_file: dlopen*cannot open shared object",
			"libmunge*cannot open shared object",
			"slurmd: error while loading shared libraries",
			"slurmctld: error while loading shared libraries",
			"slurmdbd: error while loading shared libraries",
			"slurmrestd: error while loading shared libraries").
			unless("spank_pyxis").
			then(fault.Fix, "Install that version of the library, or add its folder to /etc/ld.so.conf.d, and run ldconfig. "+
				"See what else is missing:  ldd FILE").
			conclusive(),
		fail(fault.SlurmPlugin, "PluginDir names a folder that cannot be read",
			"PluginDir*No such file",
			"cannot open plugin directory").
			then(fault.Fix, "Delete PluginDir from slurm.conf to use the built-in folder, or mount the file system that holds it").
			conclusive(),
		fail(fault.SlurmPlugin, "the site's Lua script does not load",
			"job_submit.lua: No such file",
			"Unable to stat*job_submit.lua",
			"job_submit.lua*unexpected symbol near",
			"job_submit/lua*required function(s) not present",
			"job_submit.lua*expected near").
			then(fault.Fix, "Put job_submit.lua beside slurm.conf, and check its syntax:  luac -p job_submit.lua").
			conclusive(),
		fail(fault.SlurmPlugin, "the site's Lua script failed",
			"error: job_submit/lua: ",
			"error: cli_filter/lua: ",
			"error: *job_submit.lua:*attempt to",
			"Lua function execution failed due to").
			likely(
				"It uses a field that is nil for this job, or that this Slurm does not have. Fix the line that the error names",
				"It has a syntax error, or needs a module or another version of Lua:  luac -p FILE",
				"It returns something other than slurm.SUCCESS or an error code").
			incidental(),
		fail(fault.SlurmPlugin, "Slurm cannot load Lua's library", "Failed to open liblua.so").
			then(fault.Fix, "Install the version of Lua that Slurm was built with, with its development package").
			conclusive(),
		warn(fault.JobRequest, "the site's cli_filter plugin refused the job", "cli_filter plugin terminated with error").
			likely(
				"The job breaks one of the site's rules. The line before this says which",
				"The plugin or its cli_filter.lua is broken on this host:  scontrol show config | grep CliFilter"),
		unbuiltPlugin("auth/jwt", "libjwt"),
		unbuiltPlugin("auth/slurm", "libjwt and json-c"),
		unbuiltPlugin("auth/munge", "munge"),
		unbuiltPlugin("cred/munge", "munge"),
		unbuiltPlugin("crypto/munge", "munge"),
		unbuiltPlugin("accounting_storage/mysql", "MariaDB or MySQL"),
		unbuiltPlugin("job_submit/lua", "Lua"),
		unbuiltPlugin("cli_filter/lua", "Lua"),
		unbuiltPlugin("serializer/json", "json-c"),
		unbuiltPlugin("serializer/yaml", "libyaml"),
		fail(fault.SlurmPlugin, "Slurm cannot find a plugin",
			"Couldn't find the specified plugin name",
			"cannot find*plugin for",
			"Can't find plugin for").
			unless("debug:"). // Slurm looks for a plugin for each GRES, and needs none
			likely(
				"Its name is misspelt, or this release no longer has it:  slurmx lint SLURM_CONF",
				"Its package is not installed, or Slurm was built without the library that it needs. Look for its .so file in PluginDir",
				"PluginDir points at another Slurm installation:  grep -i PluginDir SLURM_CONF"),
		fail(fault.SlurmPlugin, "a plugin did not start",
			"Couldn't load specified plugin name",
			"plugin_load_from_file: dlopen",
			"cannot create*context for",
			"fatal: failed to initialize*plugin",
			"fatal: Unable to initialize*plugin",
			"Plug-in initialization failed",
			"Plugin stack initialization failed",
			"Failed to load plugin*Aborting").
			after(fault.MPISetup, fault.AuthJWT, fault.MungeDown, fault.GPUDriver, fault.GPUMismatch).
			likely(
				"The plugin refuses its own settings or files. Its error comes just before this line:  slurmd -Dvvv, or slurmctld -Dvvv",
				"It lacks a library:  ldd PLUGIN.so",
				"It was built for another Slurm version. Rebuild it"),
		fail(fault.SlurmPlugin, "a SPANK plugin failed the job", "spank: required plugin*failed with rc").
			unless("pyxis").
			likely(
				"The plugin refuses the job or the node. Its own error comes just before this line, or is in slurmd's log",
				"It was built for another Slurm version. Rebuild it"),
		fail(fault.SlurmPlugin, "a plugin failed as the step started", "launch failed: Plugin initialization failed").
			likely(
				"pyxis or another SPANK plugin failed. Its error is in slurmd's log on {node}:  journalctl -u slurmd | slurmx explain -",
				"task/cgroup cannot create the step's cgroup. The same log says so"),
	}
}

func notFound(plugin string) []string {
	return []string{"find*plugin for " + plugin, "Couldn't find the specified plugin name for " + plugin}
}

func removedPlugin(name, release, change string) signature {
	return fail(fault.SlurmPlugin, name+" was removed in Slurm "+release+", so no package supplies it",
		notFound(name)...).
		then(fault.Fix, change+" in every slurm.conf, then restart slurmctld and slurmd. On an older Slurm, check PluginDir").
		conclusive()
}

// unbuiltPlugin is one that Slurm's build leaves out, without an error, if it does not find a library.
func unbuiltPlugin(name, library string) signature {
	return fail(fault.SlurmPlugin, "the plugin "+name+" is not in PluginDir", notFound(name)...).
		then(fault.Fix, "Install the Slurm package that has it, or build Slurm again with the development files of "+library+
			". If you have its .so file, correct PluginDir").
		conclusive()
}
