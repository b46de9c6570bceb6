#!/bin/bash
# Run one MPI rank on each of several simulated hosts, and print the bytes that each one sent.
#   run_between_hosts.sh MPIEXEC HOST_COUNT COMMAND...
# It needs root. A host is a network namespace with its own name and /dev/shm, and a veth link to a
# bridge in another namespace, so no packet leaves them. All are deleted at the end.
# For Debian's Open MPI, pass mpiexec.openmpi, and set MPI4PY_LIBMPI to the path of libmpi.so.40.
set -euo pipefail

if [[ -v NAMESPACE_PREFIX ]]; then  # mpiexec called this script in place of ssh.
    while [[ $1 = -* ]]; do shift; done
    exec ip netns exec "$NAMESPACE_PREFIX-$1" unshare --uts --ipc bash -ec '
        hostname "$0"
        mount --bind "$HOSTS_FILE" /etc/hosts
        mount -t tmpfs tmpfs /dev/shm
        eval "$*"' "$@"
fi

mpiexec=$1 host_count=$2 script=$(realpath "$0")
shift 2
HOSTS_FILE=$(mktemp)
export NAMESPACE_PREFIX=cw2vec$$ HOSTS_FILE
namespaces=() hosts=()
trap 'for name in "${namespaces[@]}"; do ip netns delete "$name"; done; rm "$HOSTS_FILE"' EXIT

create_namespace() {
    ip netns add "$1"
    namespaces+=("$1")
    ip -n "$1" link set lo up
}

switch=$NAMESPACE_PREFIX-switch
create_namespace "$switch"
ip -n "$switch" link add name bridge0 up type bridge
echo "127.0.0.1 localhost" > "$HOSTS_FILE"
for index in $(seq "$host_count"); do
    namespace=$NAMESPACE_PREFIX-host$index
    create_namespace "$namespace"
    ip -n "$switch" link add "port$index" type veth peer name eth0 netns "$namespace"
    ip -n "$switch" link set "port$index" master bridge0 up
    ip -n "$namespace" address add "192.0.2.$index/24" dev eth0
    ip -n "$namespace" link set eth0 up
    echo "192.0.2.$index host$index" >> "$HOSTS_FILE"
    hosts+=("host$index")
done

host_list=$(IFS=,; echo "${hosts[*]}")
if [[ $("$mpiexec" --version) = HYDRA* ]]; then
    # The hosts share a kernel, so UCX would otherwise select shared memory.
    export UCX_TLS=tcp,self
    options=(-launcher ssh -launcher-exec "$script" -hosts "$host_list")
else
    options=(--allow-run-as-root --bind-to none --mca plm_rsh_agent "$script" --host "$host_list")
fi
status=0
"$script" host1 "$(printf '%q ' "$mpiexec" "${options[@]}" -n "$host_count" "$@")" || status=$?
for host in "${hosts[@]}"; do
    bytes=$(ip netns exec "$NAMESPACE_PREFIX-$host" cat /sys/class/net/eth0/statistics/tx_bytes)
    echo "$host sent $bytes bytes"
done
exit "$status"
