# For rpm.sh, which has already built and staged the files.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
# Plug-ins and stand-ins for other vendors' libraries must not satisfy another package.
%global __provides_exclude_from ^/usr/lib/tickwire/
# Only a host that bypasses the kernel needs these modules' libraries.
%global __requires_exclude_from ^/usr/lib/tickwire/(net|hardware)/

Name: tickwire
Version: %{tickwire_version}
Release: 1%{?dist}
Summary: Low-latency trading stack for futures
License: Apache-2.0
Requires(pre): shadow-utils
Suggests: bash-completion, etcd, graphviz

%description
Tickwire takes a strategy's orders through login, risk checks and a
replicated journal to an exchange, over shared memory, RDMA or TCP. It also
plans and checks the InfiniBand fabric and the hosts under it.

This package has the program, the library with its headers, the Python
package, the manual and systemd units. It starts and enables no service.

%install
cp -a "%{staged}/root/." "%{buildroot}"

%pre
# Removing the package keeps this user, who owns the journals and the keys.
getent group tickwire >/dev/null || groupadd --system tickwire
getent passwd tickwire >/dev/null ||
	useradd --system --gid tickwire --home-dir /var/lib/tickwire --no-create-home --shell /sbin/nologin tickwire

%post
# When to trade, and when to fail over, is the operator's choice, so no unit is touched.
ldconfig
systemctl daemon-reload >/dev/null 2>&1 || true

%preun
# An upgrade, whose argument is 1, leaves the processes running on the old program.
if [ "$1" = 0 ]; then
	systemctl stop 'tickwire@*' 'tickwire-*' >/dev/null 2>&1 || true
	rm -rf /usr/share/tickwire/python/tickwire/__pycache__
fi

%postun
ldconfig
systemctl daemon-reload >/dev/null 2>&1 || true

%files -f %{staged}/files
%defattr(-,root,root,-)
