#!/usr/bin/env bash
# apt-install.sh PACKAGE...: as root, installs the packages, skipping any that apt does not have.
# None of their services is started or enabled: the tests run a private Slurm of their own.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive LC_ALL=C

policy=/usr/sbin/policy-rc.d
if [[ ! -e $policy ]]; then
    trap 'rm -f "$policy"' EXIT
    printf '#!/bin/sh\nexit 101\n' >"$policy"
    chmod +x "$policy"
fi

new_services=()
for service in munge slurmctld slurmd; do
    if ! dpkg-query --show --showformat '${Status}' "$service" 2>/dev/null | grep -q ' installed'; then
        new_services+=("$service")
    fi
done

# An unreachable package source must not stop the installation from the others.
apt-get -qq update || true
offered=()
for package; do
    if [[ $(apt-cache policy "$package") =~ Candidate:\ [0-9] ]]; then
        offered+=("$package")
    fi
done
status=0
apt-get -qq --yes -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 install --no-install-recommends \
    "${offered[@]}" >/dev/null || status=$?

for service in "${new_services[@]}"; do
    systemctl disable "$service" &>/dev/null || true
    update-rc.d "$service" disable &>/dev/null || true
done
exit "$status"
