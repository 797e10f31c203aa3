package explain

import "slurmx/internal/fault"

func awsLines() []signature {
	return []signature{
		fail(fault.CloudMetadata, "the metadata service wants a token", "401 - Unauthorized</title>").
			unless("debug"),
		fail(fault.CloudMetadata, "the metadata service does not answer, or has no role to give",
			"connect to 169.254.169.254",
			"169.254.169.254*timed out",
			"no EC2 IMDS role found",
			"Failed to connect to 169.254").
			unless("debug").
			likely(
				"The caller is in a container, and the hop limit is 1, or it sends no IMDSv2 token. Raise the limit to 2, and use a "+
					"token",
				"A firewall rule or a proxy is in the way. ParallelCluster lets only root and its admin users reach it on the head "+
					"node",
				"The host is not an instance, or has no role, and the program looked there because it found no other credentials",
				"The network was not up yet. Retry in boot scripts"),
		fail(fault.S3Region, "the bucket is in another region",
			"PermanentRedirect",
			"must be addressed using the specified endpoint",
			"IllegalLocationConstraintException",
			"AuthorizationHeaderMalformed*region*is wrong",
			"(301) when calling"),
		fail(fault.S3Denied, "S3 refuses the request",
			"(403) when calling the Head",
			"(AccessDenied) when calling the GetObject",
			"(AccessDenied) when calling the ListObjects",
			"(AccessDenied) when calling the PutObject",
			"not authorized to perform: s3:",
			"download failed: s3://*AccessDenied",
			"<Code>AccessDenied</Code>",
			"operation error S3*StatusCode: 403",
			"Execution role provided does not have permissions to access the bucket").
			then(fault.Fix, "Check the URI, and that the role has the action: s3:ListBucket, s3:GetObject or s3:PutObject. If it "+
				"has, check the bucket's policy, its KMS key and the VPC endpoint's policy. Try it from a node:  aws s3 ls URI"),
		fail(fault.S3Missing, "the bucket or key does not exist",
			"(404) when calling the Head",
			"NoSuchBucket",
			"NoSuchKey",
			"The specified key does not exist",
			"The specified bucket does not exist").
			unless("nosuchbucketpolicy"),
		fail(fault.S3Unreachable, "S3 cannot be reached",
			"Connect timeout on endpoint URL*s3",
			"Failed to connect to*s3*amazonaws.com",
			"s3*amazonaws.com*connect timeout"),
		fail(fault.S3Unreachable, "a request to S3 got no answer",
			"Could not connect to the endpoint URL*s3",
			"Read timeout on endpoint URL*s3").
			likely(
				"The subnet has no route to it. Add an S3 gateway endpoint to its route table:  slurmx doctor --cloud",
				"The region or endpoint in the URL is wrong, as when a zone is given for a region:  aws configure list",
				"DNS or a proxy is failing, or with a read timeout, the transfer stalled. Try again"),
		fail(fault.S3Denied, "S3 answered the CRT client with an error", "AWS_ERROR_S3_INVALID_RESPONSE_STATUS").
			after(fault.S3Region, fault.S3Missing).
			likely(
				"The bucket is in another region. Pass its region with --region",
				"The role may not read it, or the bucket or key does not exist:  aws s3 ls URI",
				"To see S3's own error, turn that client off:  aws configure set default.s3.preferred_transfer_client classic"),
		fail(fault.EKSAccess, "EKS does not accept the role",
			"cluster's authentication mode must be set",
			"principalArn parameter format is not valid",
			"Unable to register node*Unauthorized"),
		fail(fault.EKSAccess, "Kubernetes does not accept the caller",
			"You must be logged in to the server",
			"the server has asked for the client to provide credentials").
			likely(
				"On EKS, the role has no access entry:  aws eks create-access-entry --cluster-name NAME --principal-arn ROLE_ARN",
				"The credentials have expired, or kubeconfig uses another profile or cluster:  aws sts get-caller-identity"),
		fail(fault.SSMTarget, "Session Manager cannot reach the target",
			"TargetNotConnected",
			"InvalidTarget) when calling",
			"InvalidInstanceId) when calling the SendCommand",
			"when calling the SendCommand*sagemaker-cluster").
			likely(
				"The target or region is wrong. On HyperPod:  aws ssm start-session --target "+
					"sagemaker-cluster:CLUSTER_ID_GROUP-INSTANCE_ID",
				"The instance is still starting, is stopped or hung, or its SSM agent does not run",
				"Its role lacks AmazonSSMManagedInstanceCore, or its subnet has no route to Systems Manager"),
		fail(fault.SSMTarget, "the Session Manager plugin is not installed", "SessionManagerPlugin is not found").
			then(fault.Fix, "Install session-manager-plugin beside the AWS CLI"),
		fail(fault.IAMPolicySize, "an IAM policy is too large",
			"Cannot exceed quota for PolicySize",
			"Maximum policy size of"),
		fail(fault.IAMPolicy, "an IAM policy is malformed", "MalformedPolicyDocument"),
		fail(fault.ClockSkew, "AWS rejects this host's clock",
			"RequestTimeTooSkewed",
			"Signature expired: ",
			"Signature not yet current"),
		fail(fault.IAMCredentials, "there are no valid AWS credentials",
			"Unable to locate credentials",
			"NoCredentialProviders",
			"invalid AWS credentials",
			"No signing credentials",
			"ExpiredToken",
			"InvalidClientTokenId",
			"security token included in the request is",
			"InvalidAccessKeyId",
			"SignatureDoesNotMatch"),
		fail(fault.IAMDenied, "a role cannot be assumed",
			"not authorized to perform: sts:AssumeRole",
			"SageMaker cannot assume",
			"Unable to assume*role").
			likely(
				"Its trust policy does not name the caller or the service:  aws iam get-role --role-name ROLE",
				"The role's name is wrong, or it was made only seconds ago",
				"The caller's own policy lacks sts:AssumeRole:  aws sts get-caller-identity"),
		fail(fault.IAMDenied, "HyperPod cannot look up the subnets", "ValidationException*Unable to retrieve subnets").
			likely(
				"The execution role lacks ec2:DescribeSubnets and the other permissions for a VPC:  slurmx doctor --cloud",
				"A subnet's id is wrong, or is of another region"),
		fail(fault.IAMDenied, "a policy forbids the action, whatever the role is granted",
			"not authorized to perform*explicit deny",
			"not authorized to perform*no service control policy allows",
			"not authorized to perform*no permissions boundary allows").
			then(fault.Fix, "Change the policy that the end of the error names. A service control policy is set by the "+
				"organisation's admin"),
		fail(fault.IAMDenied, "the role lacks a permission",
			"is not authorized to perform",
			"You are not authorized to perform this operation",
			"IAM role error on user provided role",
			"have IAM permissions to process tags",
			"UnauthorizedOperation",
			"AccessDeniedException",
			"(AccessDenied) when calling").
			unless("java.nio.", "accessdeniedexception: 403"),
		fail(fault.CloudAddresses, "the subnet is out of addresses",
			"InsufficientFreeAddressesInSubnet",
			"not enough free addresses",
			"not have enough free IP addresses"),
		fail(fault.CloudQuota, "a quota is used up",
			"VcpuLimitExceeded",
			"(Code:VcpuLimitExcee",
			"InstanceLimitExceeded",
			"ResourceLimitExceeded",
			"MaxSpotInstanceCountExceeded",
			"Max spot instance count exceeded",
			"more vCPU capacity than your current vCPU limit",
			"more instances*than your current instance limit",
			"account-level service limit",
			"NetworkInterfaceLimitExceeded",
			"VolumeLimitExceeded",
			"ServiceQuotaExceeded"),
		fail(fault.CloudCapacity, "the capacity reservation has no instance free", "ReservationCapacityExceeded").
			then(fault.Wait, "Wait for its instances to end, enlarge it, or ask for fewer nodes. To see what is free:  aws ec2 "+
				"describe-capacity-reservations"),
		fail(fault.CloudCapacity, "the Spot price is above the limit that was set", "SpotMaxPriceTooLow").
			then(fault.Fix, "Raise or remove the limit, which is SpotPrice in ParallelCluster's config"),
		fail(fault.CloudCapacity, "AWS has no capacity for the instance type",
			"Insufficient*InstanceCapacity",
			"(Code:Insufficient",
			"InsufficientHostCapacity",
			"do not have sufficient*capacity",
			"Insufficient capacity",
			"UnfulfillableCapacity",
			"There is no Spot capacity available",
			"capacity-not-available").
			unless("insufficient_capacity_timeout", "timeout expired", "(code:insufficientinstancecapacity)"),
		// ParallelCluster gives these codes whenever it got too few instances and kept no other code.
		fail(fault.CloudCapacity, "ParallelCluster got too few instances",
			"(Code:InsufficientInstanceCapacity)",
			"LimitedInstanceCapacity").
			after(fault.CloudRefused).
			likely(
				"AWS has no capacity for the instance type. Wait, or use a capacity reservation or another zone",
				"EC2 refused the launch for another reason. On the head node:  "+
					"slurmx explain /var/log/parallelcluster/slurm_resume.log"),
		fail(fault.CloudZone, "HyperPod's capacity is in a zone where the cluster has no subnet", "No subnets in the capacity AZ").
			then(fault.Fix, "Add a subnet in the zone of the reservation or training plan. Compare zone ids, since names differ "+
				"between accounts"),
		fail(fault.CloudCapacity, "the zone does not offer the instance type",
			"is not supported in your requested Availability Zone").
			then(fault.Fix, "Use a subnet in a zone that has it:  "+
				"aws ec2 describe-instance-type-offerings --location-type availability-zone"),
		fail(fault.CloudCapacity, "the capacity reservation has ended, or is not this account's",
			"capacity reservation ID*was not found",
			"InvalidCapacityReservationId").
			then(fault.Fix, "Name one that is active in the cluster's config:  aws ec2 describe-capacity-reservations"),
		fail(fault.CloudCapacity, "EC2 reclaimed a Spot instance",
			"Server.SpotInstanceTermination",
			"instance-terminated-no-capacity"),
		fail(fault.CloudRefused, "HyperPod refused the request",
			"ValidationException*BatchReplaceClusterNodes",
			"ValidationException*BatchRebootClusterNodes",
			"InvalidInstanceStatus",
			"InstanceIdInUse"),
		warn(fault.CloudThrottled, "AWS is limiting calls",
			"ThrottlingException",
			"RequestLimitExceeded",
			"(Throttling) when calling",
			"(SlowDown) when calling"),
		fail(fault.CloudInstance, "the instance fails EC2's status checks",
			"Setting nodes failing health check type ec2_health",
			"Node failing ec2_health").
			likely(
				"Its host or hardware has failed. ParallelCluster replaces it. Elsewhere:  slurmx replace {node}",
				"If it happens under the same jobs, they use up its memory, or hang its kernel. Reserve some memory with MemSpecLimit"),
		fail(fault.CloudInstance, "EC2 reports the instance as impaired or retiring",
			"Setting nodes failing health check type",
			"Node failing scheduled_events"),
		fail(fault.CloudRefused, "EC2 finds a setting of the queue invalid", "Error in CreateFleet request*): Invalid").
			then(fault.Fix, "Correct the setting that EC2's error names, then:  pcluster update-cluster"),
	}
}
