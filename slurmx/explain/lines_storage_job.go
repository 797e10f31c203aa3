package explain

import "slurmx/internal/fault"

// jobFileLines are how programs report a storage fault without its errno.
func jobFileLines() []signature {
	return []signature{
		fail(fault.DiskSpace, "a file was only partly written",
			"PytorchStreamWriter failed writing file",
			"inline_container.cc*unexpected pos",
			"OSError: * requested and * written",
			"tar: *: Wrote only * of * bytes",
			"database or disk is full").
			after(fault.LustreEvicted, fault.MountHung, fault.MountStale, fault.JobUlimit).
			likely(
					"Its file system is full, or on Lustre one target is. Free some room, and write the file again:  df -h DIR; lfs df -h",
					"A quota is used up:  quota -s; lfs quota -hu USER DIR",
					"The file server failed the write. On {node}:  dmesg | slurmx explain -").
			incidental(), // or it would hide an I/O error
		fail(fault.DiskSpace, "Python can write to none of the temporary folders", "No usable temporary directory found in").
			likely(
				"They are full. On {node}:  df -h /tmp; df -i /tmp",
				"They are read-only or closed to this user, as in a container. Point TMPDIR at a folder that the job may write"),
		fail(fault.JobUlimit, "a file reached the largest size allowed",
			"[Errno 27] File too large",
			"File too large (os error 27)",
			"error writing *: File too large",
			": line *File size limit exceeded",
			"srun: error: *File size limit exceeded",
			"(File size limit exceeded)",
			"File size limit exceeded (core dumped)",
			"File size limit exceeded(core dumped)").
			likely(
				"The job has a limit on file size, which Slurm copies from the shell that submits it:  srun bash -c 'ulimit -f'",
				"The file system allows no larger file. On Lustre, write a new one with more stripes:  lfs setstripe -c 8 FILE").
			apart(),
		warn(fault.JobError, "a checkpoint or data file is cut short, or is not what the job expects",
			"PytorchStreamReader failed reading zip archive",
			"Error while deserializing header",
			"open file (truncated file: eof",
			"Failed to read all data for array").
			after(fault.DiskSpace).
			likely(
				"Its writer was killed, or ran out of space or quota. Compare its size with an earlier one, and use that:  ls -l DIR",
				"Another rank or job is still writing it. Have one rank write under another name, and then rename it",
				"Its copy or download broke off, or it is only a Git LFS pointer. Fetch it again"),
		warn(fault.JobError, "SQLite cannot lock or write its file",
			"OperationalError: database is locked",
			"OperationalError: disk I/O error").
			likely(
				"Several ranks or jobs share the file, or it is on NFS or Lustre, whose locks may not suit it. Give each a local one",
				"With an I/O error, a quota or a limit on file size was reached, or the disk failed:  quota -s; ulimit -f").
			fallback(),
		warn(fault.MountStale, "the key or ticket for a file has expired", "[Errno 127] Key has expired", "/*: Key has expired").
			unless("gpg", "http").
			likely(
				"The mount uses Kerberos, and the job outlived the user's ticket. Renew it in the job, as with krenew or AUKS:  klist",
				"The node's own ticket was not renewed. On {node}:  journalctl -u rpc-gssd").
			fallback(),
	}
}
