"""Private instances of Debian's Dovecot and Postfix: own folders, loopback ports, nothing of the system's."""

import grp
import os
import pwd
import shutil
import smtplib
import socket
import ssl
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import trustme
from imapclient import IMAPClient

from tests.support.broker import free_port
from tests.support.processes import PATIENCE, Process, eventually, missing, require

PASSWORD = 's3cret/"word'
PASSWORDS = {"accented": "pässwörd"}


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    """Its folder is not pytest's, which the server's own users may not enter."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="revtide-test-"))
        self.folder.chmod(0o755)
        self.port, self.process = free_port(), None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        self.process = Process(self.command, self.folder / "server", start_new_session=True)
        eventually(lambda: self.process.poll() is not None or listening(self.port))
        assert self.process.poll() is None, self.process.err + self.log

    def stop(self):
        self.process.stop()

    @property
    def log(self):
        return path.read_text(errors="replace") if (path := self.folder / "log").exists() else ""


class Dovecot(Server):
    """Any user name logs in with PASSWORD, given as a password or as an OAuth token."""

    def __init__(self):
        program = require("dovecot")
        super().__init__()
        self.command = [program, "-F", "-c", self.folder / "dovecot.conf"]
        self.ca_file, authority = self.folder / "ca.pem", trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            self.folder / "tls.pem"
        )
        me = pwd.getpwnam("dovecot") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        (self.folder / "mail").mkdir()
        os.chown(self.folder / "mail", me.pw_uid, me.pw_gid)
        users = "".join(f"{user}:{{PLAIN}}{password}\n" for user, password in PASSWORDS.items())
        (self.folder / "users").write_text(users, encoding="utf-8")
        (self.folder / "dovecot.conf").write_text(f"""
            base_dir = {self.folder}/run
            state_dir = {self.folder}/state
            log_path = {self.folder}/log
            protocols = imap
            listen = 127.0.0.1
            ssl = required
            ssl_cert = <{self.folder}/tls.pem
            ssl_key = <{self.folder}/tls.pem
            default_internal_user = {me.pw_name}
            default_internal_group = {grp.getgrgid(me.pw_gid).gr_name}
            default_login_user = {"dovenull" if os.getuid() == 0 else me.pw_name}
            first_valid_uid = 1
            auth_mechanisms = plain xoauth2
            auth_failure_delay = 0
            mail_location = maildir:{self.folder}/mail/%u
            mail_fsync = never
            passdb {{
              driver = passwd-file
              args = {self.folder}/users
            }}
            passdb {{
              driver = static
              args = password={PASSWORD}
            }}
            userdb {{
              driver = static
              args = uid={me.pw_uid} gid={me.pw_gid} home={self.folder}/mail/%u
            }}
            service anvil {{
              chroot =
              unix_listener anvil-auth-penalty {{
                mode = 0
              }}
            }}
            service imap-login {{
              chroot =
              inet_listener imap {{
                port = 0
              }}
              inet_listener imaps {{
                port = {self.port}
              }}
            }}
        """)

    @contextmanager
    def client(self, user):
        context = ssl.create_default_context(cafile=self.ca_file)
        with IMAPClient("127.0.0.1", self.port, ssl_context=context, timeout=60) as client:
            client.plain_login(user, PASSWORDS.get(user, PASSWORD))
            yield client

    def add(self, user, *mails, folder="INBOX"):
        with self.client(user) as client:
            if not client.folder_exists(folder):
                client.create_folder(folder)
            for raw in mails:
                client.append(folder, raw)

    def url(self, user, folder="INBOX"):
        return f"imaps://{user}@127.0.0.1:{self.port}/{folder}"

    def drop_connections(self, user):
        subprocess.run([require("doveadm"), "-c", self.folder / "dovecot.conf", "kick", user], check=True,
                       capture_output=True)  # fmt: skip


class Postfix(Server):
    """Mail for lmtp@ goes to ``lmtp_port``, mail for pipe@ to a command in an alias, and nothing elsewhere.

    Postfix runs the command as nobody, who may not be able to reach this Python. So the command only passes
    the mail to the test, and the test's exit status back: see ``pipe_to``.
    """

    def __init__(self):
        postconf = require("postconf")
        if os.getuid() != 0:
            missing("Postfix runs only as root")
        super().__init__()
        self.lmtp_port = free_port()
        daemons = subprocess.check_output([postconf, "-dh", "daemon_directory"], text=True).strip()
        self.command = [f"{daemons}/master", "-c", self.folder, "-d"]
        self._make_folders()
        (self.folder / "relay").write_text(
            f"cd {self.folder}/pipe; cat > part; mv part mail\n"
            f"exit $(timeout {PATIENCE} cat status || echo 75)\n"
        )
        (self.folder / "main.cf").write_text(_unindented(f"""
            compatibility_level = 3.6
            queue_directory = {self.folder}/queue
            data_directory = {self.folder}/data
            maillog_file_prefixes = {self.folder}
            maillog_file = {self.folder}/log
            myhostname = mail.test
            mydestination = local.test
            relay_domains = lmtp.test
            relay_transport = lmtp:inet:[127.0.0.1]:{self.lmtp_port}
            default_transport = discard
            inet_interfaces = 127.0.0.1
            inet_protocols = ipv4
            mynetworks = 127.0.0.0/8
            smtp_dns_support_level = disabled
            lmtp_dns_support_level = disabled
            smtpd_peername_lookup = no
            alias_maps = inline:{{{{pipe = "|/bin/sh {self.folder}/relay"}}}}
            alias_database =
            local_recipient_maps =
            local_destination_concurrency_limit = 1
            biff = no
            in_flow_delay = 0
            queue_run_delay = 1s
            minimal_backoff_time = 1s
            maximal_backoff_time = 1s
        """))  # fmt: skip
        (self.folder / "master.cf").write_text(_unindented(f"""
            127.0.0.1:{self.port} inet n - n - - smtpd
            cleanup unix n - n - 0 cleanup
            qmgr unix n - n 1 1 qmgr
            rewrite unix - - n - - trivial-rewrite
            bounce unix - - n - 0 bounce
            defer unix - - n - 0 bounce
            trace unix - - n - 0 bounce
            flush unix n - n - 0 flush
            proxymap unix - - n - - proxymap
            error unix - - n - - error
            retry unix - - n - - error
            discard unix - - n - - discard
            local unix - n n - 1 local
            lmtp unix - - n - - lmtp
            anvil unix - - n - 1 anvil
            scache unix - - n - 1 scache
            postlog unix-dgram n - n - 1 postlogd
        """))  # fmt: skip
        for name in ("main.cf", "master.cf"):
            os.utime(self.folder / name, (0, 0))  # Postfix waits for a file that has only just changed.

    def _make_folders(self):
        queues = "incoming active deferred defer bounce trace flush hold corrupt saved private public pid"
        for name in ("data", *(f"queue/{queue}" for queue in queues.split())):
            (self.folder / name).mkdir(parents=True)
            shutil.chown(self.folder / name, "root" if name.endswith("pid") else "postfix")
        (self.folder / "pipe").mkdir()
        os.mkfifo(self.folder / "pipe/status")
        for name in ("pipe", "pipe/status"):
            shutil.chown(self.folder / name, "nobody")

    def send(self, recipients, *mails):
        with smtplib.SMTP("127.0.0.1", self.port, local_hostname="client.test") as client:
            for raw in mails:
                client.sendmail("list@sender.test", recipients, raw.replace(b"\n", b"\r\n"))

    def pipe_to(self, command):
        """Wait for the alias to be run, give its input to ``command``, and have it exit with the result."""
        mail = self.folder / "pipe/mail"
        eventually(mail.exists)
        raw = mail.read_bytes()
        mail.unlink()
        (self.folder / "pipe/status").write_text(str(command(raw)))

    def count(self, status):
        """Deliveries that the log shows as sent, deferred or bounced."""
        return self.log.count(f"status={status}")


def _unindented(text):
    return "".join(line.strip() + "\n" for line in text.splitlines())
