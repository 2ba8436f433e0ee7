// The search box and filters. The address holds their state; with none, the page shows its own list.
"use strict";

const byId = (id) => document.getElementById(id);
const results = byId("content");
const list = byId("cards");
const box = byId("search").elements.q;
const choices = [...document.querySelectorAll("#filters input")];
const pageSize = Number(results.dataset.pageSize);
const unfiltered = { cards: [...list.children], summary: byId("summary").textContent };

let cards = null;
let matches = [];

// Called by cards.js, with the fields of model.Card.
function showCards(rows) {
  cards = rows.map(
    ([id, name, description, terms, version, kinds, compatibility, language, initial, tint]) => ({
      id, name, description, terms, version, kinds, compatibility, language, initial, tint,
    }),
  );
  for (const card of cards) card.folded = folded(card);
  show({ count: history.state?.count });
}

const queryWords = () => wordsOf(box.value);
const chosen = (name) => choices.find((input) => input.name === name && input.checked)?.value ?? "";
const filters = () => ({ kind: chosen("kind"), compatibility: chosen("compatibility") });
const passes = (card, { kind, compatibility }) =>
  (!kind || card.kinds.includes(kind)) && (!compatibility || card.compatibility === compatibility);

function highlighted(text, pattern) {
  if (!pattern) return [text];
  return text.split(pattern).map((part, position) => {
    if (position % 2 === 0) return part;
    return Object.assign(document.createElement("mark"), { textContent: part });
  });
}

function cardElement(card, pattern) {
  const element = byId("blank-card").content.firstElementChild.cloneNode(true);
  const [tile, link, version, id, description, tags] = element.querySelectorAll(
    ".tile, a, .version, .id, .description, .tags",
  );
  const tag = (name) => byId("all-tags").content.querySelector(`[data-tag=${name}]`).cloneNode(true);
  tile.textContent = card.initial;
  tile.dataset.tint = card.tint;
  link.href = new URL(`packages/${card.id}.html`, siteRoot);
  link.lang = description.lang = card.language;
  link.replaceChildren(...highlighted(card.name, pattern));
  id.replaceChildren(...highlighted(card.id, pattern));
  description.replaceChildren(...highlighted(card.description, pattern));
  tags.replaceChildren(...[...card.kinds, card.compatibility].filter(Boolean).map(tag));
  version.textContent = card.version;
  return element;
}

function append(count) {
  const parts = queryWords().flatMap((word) => [word, ...pairsOf(word)]);
  const literals = parts.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pattern = literals.length ? new RegExp(`(${literals.join("|")})`, "iu") : null;
  const next = matches.slice(list.children.length, list.children.length + count);
  list.append(...next.map((card) => cardElement(card, pattern)));
  byId("more").hidden = list.children.length >= matches.length;
}

function showCounts(found, active) {
  for (const input of choices) {
    const wanted = { ...active, [input.name]: input.value };
    const count = found.reduce((sum, card) => sum + passes(card, wanted), 0);
    input.parentElement.querySelector(".count").textContent = count.toLocaleString("en");
    input.parentElement.classList.toggle("none", count === 0);
  }
}

function show({ count = pageSize, composing = false } = {}) {
  const [words, active] = [queryWords(), filters()];
  const narrowed = Boolean(words.length || active.kind || active.compatibility);
  results.ariaBusy = narrowed && !cards;
  if (!cards) return;
  const found = search(cards, words);
  // Half-typed pinyin matches nothing; the list waits for the characters that it becomes.
  if (composing && !found.length) return;
  showCounts(found, active);
  matches = narrowed ? found.filter((card) => passes(card, active)) : [];
  byId("pager").hidden = narrowed;
  byId("nothing").hidden = !narrowed || matches.length > 0;
  byId("summary").textContent = narrowed
    ? `${matches.length.toLocaleString("en")} of ${unfiltered.summary}`
    : unfiltered.summary;
  // Putting the same cards back would take the focus from one of them.
  if (narrowed || list.firstElementChild !== unfiltered.cards[0]) {
    list.replaceChildren(...(narrowed ? [] : unfiltered.cards));
    append(count);
  }
}

function readAddress() {
  const parameters = new URLSearchParams(location.search);
  box.value = parameters.get("q") ?? "";
  // "All" comes first in its group, and so stands if the address names no other choice.
  for (const input of choices) {
    if (!input.value || input.value === parameters.get(input.name)) input.checked = true;
  }
  show({ count: history.state?.count });
}

function update(event) {
  show({ composing: event?.isComposing });
  const state = Object.entries({ q: box.value.trim(), ...filters() }).filter(([, value]) => value);
  const address = new URL(location.href);
  address.search = new URLSearchParams(state);
  address.hash = "";
  history.replaceState(null, "", address);
}

const links = () => [...list.querySelectorAll("a")];

function moveFocus(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || event.isComposing || event.altKey || event.ctrlKey || event.metaKey) return;
  const stops = [box, ...links()];
  const next = stops[stops.indexOf(event.target) + step];
  if (!next) return;
  event.preventDefault();
  next.focus();
}

box.addEventListener("input", update);
box.addEventListener("compositionend", update);
box.addEventListener("keydown", moveFocus);
list.addEventListener("keydown", moveFocus);
byId("filters")?.addEventListener("change", update);
byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  links()[0]?.focus();
});
byId("more").addEventListener("click", () => {
  const first = list.children.length;
  append(pageSize);
  links()[first].focus();
  // So that Back, from a package's page, returns to a list as long as this one.
  history.replaceState({ count: list.children.length }, "");
});
byId("reset").addEventListener("click", () => {
  byId("filters")?.reset();
  box.value = "";
  update();
  box.focus();
});
byId("cards-script").addEventListener("error", () => {
  results.ariaBusy = false;
  for (const control of [box, ...choices]) control.disabled = true;
  byId("summary").textContent = "Search could not be loaded. Reload the page to try again.";
});
addEventListener("popstate", readAddress);
readAddress();
