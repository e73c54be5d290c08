"use strict";
// Marks each table that is wider than the window, so that its hidden columns have a cue.
const widths = new ResizeObserver(() => {
  for (const box of document.querySelectorAll(".scroll")) {
    box.classList.toggle("wide", box.firstElementChild.offsetWidth > box.clientWidth + 1);
  }
});
for (const box of document.querySelectorAll(".scroll, .scroll table")) widths.observe(box);
