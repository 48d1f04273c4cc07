"""Makes the README's picture, from `apiary demo --serve`. Run it with `make screenshot`."""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

DEMO = [sys.executable, "-m", "apiary_hooks", "demo", "--serve", "--no-open"]

with subprocess.Popen(DEMO, stdout=subprocess.PIPE, text=True) as demo, sync_playwright() as driver:
    try:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page(viewport={"width": 1240, "height": 540}, device_scale_factor=1.5)
        page.goto(demo.stdout.readline())
        page.wait_for_selector("#main")
        page.wait_for_timeout(500)  # for the icons
        page.screenshot(path=Path(__file__).with_name("dashboard.png"))
    finally:
        demo.terminate()
