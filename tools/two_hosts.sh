#!/usr/bin/env bash
# Runs a script as one job on two hosts, which are network namespaces joined by a virtual cable.
# It needs root and iproute2. Usage: tools/two_hosts.sh [SCRIPT [ARGUMENTS]]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-$root/.venv/bin/python}
(($#)) || set -- "$root/tests/distributed/scripts/training.py"
hosts=("twinblade-$$-0" "twinblade-$$-1")
launchers=()

clean_up() {
  kill $(jobs -p) 2>/dev/null || true
  for host in "${hosts[@]}"; do ip netns delete "$host" || true; done
}
trap clean_up EXIT

for host in "${hosts[@]}"; do ip netns add "$host"; done
ip -n "${hosts[0]}" link add eth0 type veth peer name eth0 netns "${hosts[1]}"
for n in 0 1; do
  ip -n "${hosts[n]}" address add "192.0.2.$((n + 1))/24" dev eth0
  ip -n "${hosts[n]}" link set lo up
  ip -n "${hosts[n]}" link set eth0 up
done

# The namespaces share memory, so MPI is told to use the cable.
export UCX_TLS=tcp,self UCX_NET_DEVICES=eth0 FI_PROVIDER=tcp
for host in "${hosts[@]}"; do
  ip netns exec "$host" "$python" -m paddle.distributed.launch \
    --ips 192.0.2.1,192.0.2.2 --nproc_per_node "${RANKS_PER_HOST:-1}" "$@" &
  launchers+=($!)
done
status=0
for n in 0 1; do
  wait "${launchers[n]}" || { status=$?; echo "host $n: status $status"; }
done
ip netns exec "${hosts[0]}" awk '/eth0/ { print "bytes over the cable:", $2 + $10 }' /proc/net/dev
exit "$status"
