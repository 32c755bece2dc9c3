"""A private Dovecot with one account, on free loopback ports."""

import grp
import os
import pwd
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from imapclient import IMAPClient

from tests.support.certificates import ca_file, loopback_certificate
from tests.support.oauth_server import live_tokens
from tests.support.remote import Remote, Reply
from tests.support.servers import _Server, eventually, free_port, is_listening

_CONFIGURATION = """
base_dir = {home}/run
state_dir = {home}/state
log_path = {home}/log
listen = 127.0.0.1
protocols = imap
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
first_valid_gid = 0
ssl_cert = <{home}/server.pem
ssl_key = <{home}/server.pem
disable_plaintext_auth = no
auth_mechanisms = plain login xoauth2
auth_failure_delay = 0
mail_location = maildir:{home}/mail
mail_fsync = never
mail_max_userip_connections = 1000
passdb {{
  driver = oauth2
  mechanisms = xoauth2
  args = {home}/oauth.conf
}}
passdb {{
  driver = passwd-file
  mechanisms = plain login
  args = {home}/passwords
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={home} allow_all_users=yes
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
{extra}
"""


class Dovecot(_Server):
    """`extra` is more configuration, such as "imap_capability = IMAP4rev1" for a plain server."""

    username = "billing@example.com"
    password = "the-imap-password"

    def __init__(self, extra=""):
        super().__init__()
        self.home = vars(self).pop("folder")  # here that name is a method's
        self.tls_port = free_port()
        self.ca_file = ca_file()
        self._extra = extra
        self._mail = self.home / "mail"
        self._serial = count()
        self._validities = count(1000)
        self._tokens = Remote()
        # Dovecot will not read mail as root.
        self._owner = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")

    def __enter__(self):
        self._tokens.__enter__().answer("/", self._describe_token)
        self._configure()
        self._empty(first_uid=1)
        return super().__enter__()

    def __exit__(self, *_):
        self.stop()
        self._tokens.__exit__()
        shutil.rmtree(self.home, ignore_errors=True)

    def start(self):
        program = shutil.which("dovecot") or "/usr/sbin/dovecot"
        owner = {"user": self._owner.pw_uid, "group": self._owner.pw_gid, "extra_groups": []}
        self.process = subprocess.Popen(
            [program, "-F", "-c", self.home / "dovecot.conf"],
            cwd=self.home,
            start_new_session=True,
            **({} if os.geteuid() else owner),
        )
        eventually(lambda: self.process.poll() is not None or is_listening(self.port))
        assert self.process.poll() is None, "Dovecot did not start"

    def stop(self):
        # Asked politely, it takes a second or more.
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        (self.home / "run" / "master.pid").unlink(missing_ok=True)
        eventually(lambda: not is_listening(self.port))

    def settings(self, security="none", **changes):
        """For a connection's `imap`. With OAuth, pass `password=None`."""
        port = self.tls_port if security == "tls" else self.port
        server = {"host": "127.0.0.1", "port": port, "security": security}
        return server | {"username": self.username, "password": self.password} | changes

    def deliver(self, raw, received_at=None):
        """UIDs follow the order of delivery. Dovecot tells IDLE half a second later."""
        seconds, microseconds = divmod(time.time_ns() // 1000, 10**6)
        draft = self._mail / "tmp" / f"{seconds}.M{microseconds:06}P{next(self._serial)}.test"
        self._write(draft, raw)
        if received_at:
            os.utime(draft, (received_at.timestamp(),) * 2)
        draft.rename(self._mail / "new" / draft.name)
        return draft.name

    @contextmanager
    def unreadable(self, delivered):
        """Inside the block, fetching the message that `deliver` returned is refused."""
        self._file(delivered).chmod(0)
        try:
            yield
        finally:
            self._file(delivered).chmod(0o600)

    def remove(self, delivered):
        self._file(delivered).unlink()

    @contextmanager
    def client(self, folder="INBOX", readonly=False):
        """Someone else's mail program."""
        with IMAPClient("127.0.0.1", self.port, ssl=False, timeout=30) as client:
            client.login(self.username, self.password)
            client.select_folder(folder, readonly)
            yield client

    def flags(self, folder="INBOX"):
        """By UID: `{1: set(), 2: {"\\\\Seen"}}`."""
        with self.client(folder, readonly=True) as client:
            found = client.get_flags(client.search())
        return {uid: {flag.decode() for flag in found[uid]} - {"\\Recent"} for uid in found}

    def folder(self, name):
        """Its messages, oldest first. Raises if there is no such folder."""
        with self.client(name, readonly=True) as client:
            found = client.fetch(client.search(), ["BODY.PEEK[]"])
        return [found[uid][b"BODY[]"] for uid in sorted(found)]

    def connections(self):
        """How many are signed in. One that has just left takes a moment to go."""
        return len(self._sessions())

    def sign_ins(self):
        """How many there have ever been."""
        return (self.home / "log").read_text().count("Login: user=")

    def kick(self):
        sessions = self._sessions()
        for session in sessions:
            with suppress(ProcessLookupError):
                os.kill(session, signal.SIGTERM)
        eventually(lambda: not sessions & self._sessions())

    def reset(self, first_uid=1):
        """Drops every client, message and folder. UIDVALIDITY changes."""
        self.kick()
        self._mail.rename(discarded := self.home / "discarded")
        self._empty(first_uid)
        shutil.rmtree(discarded, ignore_errors=True)

    def renumber(self, newest_first=False):
        """Changes UIDVALIDITY and numbers the messages from 1 again. Drops every client."""
        self.kick()
        for index in self._mail.glob("dovecot.index*"):
            index.unlink()
        names = [path.name.partition(":")[0] for path in self._mail.glob("[cn][ue][rw]/*")]
        self._number(sorted(names, reverse=newest_first), len(names) + 1)

    def _sessions(self):
        master, sessions = self.process.pid, set()
        for child in Path(f"/proc/{master}/task/{master}/children").read_text().split():
            with suppress(OSError):
                if Path(f"/proc/{child}/comm").read_text() == "imap\n":
                    sessions.add(int(child))
        return sessions

    def _file(self, delivered):
        return next(self._mail.glob(f"*/{delivered}*"))

    def _empty(self, first_uid):
        for folder in (self._mail, *(self._mail / name for name in ("tmp", "new", "cur"))):
            folder.mkdir(exist_ok=True)
            self._hand_over(folder)
        self._number([], first_uid)

    def _number(self, names, next_uid):
        lines = [f"3 V{next(self._validities)} N{next_uid}\n"]
        lines += [f"{uid} :{name}\n" for uid, name in enumerate(names, 1)]
        self._write(self._mail / "dovecot-uidlist", "".join(lines).encode())

    def _configure(self):
        self._hand_over(self.home)
        files = {
            "dovecot.conf": _CONFIGURATION.format(
                home=self.home,
                user=self._owner.pw_name,
                group=grp.getgrgid(self._owner.pw_gid).gr_name,
                port=self.port,
                tls_port=self.tls_port,
                extra=self._extra,
            ),
            "passwords": f"{self.username}:{{PLAIN}}{self.password}\n",
            "oauth.conf": f"tokeninfo_url = {self._tokens.url}/?token=\n",
            "server.pem": loopback_certificate().private_key_and_cert_chain_pem.bytes().decode(),
        }
        for name, text in files.items():
            self._write(self.home / name, text.encode())

    def _describe_token(self, request):
        if request.query["token"] in live_tokens:
            return Reply(json={"email": self.username})
        return Reply(401, json={"error": "invalid_token"})

    def _write(self, path, content):
        path.write_bytes(content)
        self._hand_over(path)

    def _hand_over(self, path):
        os.chown(path, self._owner.pw_uid, self._owner.pw_gid)
