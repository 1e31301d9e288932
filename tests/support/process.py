"""`killick serve` in a process of its own, for tests that kill or starve it."""

import re
import subprocess
import sys

from tests.support.fixtures import Proxy


class ProxyProcess(Proxy):
    process = None

    def start(self, **options):
        command = ["serve", "--port", "0", "--upstream", self.provider.url]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "killick", *command],
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )
        self.url = re.search(r"http://\S+", self.process.stderr.readline())[0]
        return self

    def stop(self):
        self.process.kill()
        self.process.communicate()
