# For Fedora and RHEL 9 or later, with EPEL. docs/install.md says how to build it.
Name:           mlmon
Version:        0.2.0
Release:        1%{?dist}
Summary:        Explains hung and crashed training jobs in the systemd journal
License:        MIT
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  gcc make clang bpftool systemd-rpm-macros
# libiberty, for its demangler.
BuildRequires:  binutils-devel
BuildRequires:  pkgconfig(libbpf) pkgconfig(libelf) pkgconfig(libdw) pkgconfig(liblzma)
BuildRequires:  pkgconfig(libsystemd) pkgconfig(json-c) pkgconfig(libseccomp) pkgconfig(inih)
BuildRequires:  pkgconfig(ncursesw)
Suggests:       curl jq elfutils-debuginfod-client
%{?systemd_ordering}

%description
mlmon is an eBPF daemon that notices when a job hangs or dies, reads the native
and Python stacks of every thread, names the cause, and logs one incident to the
journal. It needs nothing from the job, and never stops a process to read it.

%prep
%autosetup

%build
%set_build_flags
%make_build

%install
%make_install PREFIX=%{_prefix}

%post
%systemd_post mlmon.service

%preun
%systemd_preun mlmon.service

%postun
%systemd_postun_with_restart mlmon.service

%files
%license LICENSE
%dir %{_sysconfdir}/mlmon
%dir %{_sysconfdir}/mlmon/mlmon.conf.d
%config(noreplace) %{_sysconfdir}/mlmon/mlmon.conf
%{_bindir}/mlmon
%{_prefix}/lib/systemd/system/mlmon.service
%{_prefix}/lib/systemd/catalog/mlmon.catalog
%{_datadir}/bash-completion/completions/mlmon
%{_datadir}/mlmon/
%doc %{_datadir}/doc/mlmon/
%{_mandir}/man1/mlmon.1*
%{_mandir}/man5/mlmon.conf.5*
