// Every page: commands to copy, and the search shortcut.
"use strict";

const siteRoot = new URL(document.documentElement.dataset.root || ".", location.href);

// Where the build was not told its address, the index is the one beside this page.
for (const slot of document.querySelectorAll("[data-index-url]")) {
  const index = new URL("index.json", siteRoot);
  index.username = index.password = "";
  slot.replaceWith(index.href.replaceAll("'", "%27"));
}

async function writeClipboard(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page served over plain HTTP, as on an intranet, has no clipboard API.
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    return copied;
  }
}

function commandOf(button) {
  const { version } = button.dataset;
  if (!version) return button.previousElementSibling.textContent;
  const shown = document.querySelector(".shell[open] code") ?? document.querySelector(".command code");
  return `${shown.textContent}@${version}`;
}

for (const button of document.querySelectorAll(".copy")) {
  const label = button.textContent;
  const announcer = document.getElementById("announcer");
  let timer;
  button.addEventListener("click", async () => {
    const copied = await writeClipboard(commandOf(button));
    button.textContent = announcer.textContent = copied ? "Copied" : "Not copied";
    clearTimeout(timer);
    timer = setTimeout(() => {
      button.textContent = label;
      announcer.textContent = "";
    }, 2000);
  });
}

document.addEventListener("keydown", (event) => {
  const box = document.querySelector("input[type=search]");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || !box || event.target === box) return;
  event.preventDefault();
  box.focus();
  box.select();
});
