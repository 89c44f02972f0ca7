// Every form works without this. It covers what the server never sees, such as a proxy's refusal.
"use strict";

{
  const textFields = (form) => form.querySelectorAll("textarea[name], input[name]:is(:not([type]), [type=url], [type=email], [type=number])");
  const cameBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";

  // Pages are never cached, so some browsers would show an empty form after Back.
  for (const form of document.querySelectorAll("form[method=post]")) {
    const key = `typed ${form.getAttribute("action") ?? location.pathname}`;
    // Text comes back only with the wording that it began from, or it could replace a team-mate's unasked.
    const seen = [...form.querySelectorAll("[name=seen]")];
    if (seen.length) form.autocomplete = "off";
    addEventListener("pagehide", () => {
      const edited = [...textFields(form)].filter((field) => field.value !== field.defaultValue);
      const typed = Object.fromEntries([...edited, ...seen].map((field) => [field.name, field.value]));
      if (edited.length) sessionStorage.setItem(key, JSON.stringify(typed));
      else sessionStorage.removeItem(key);
    });
    if (cameBack) {
      const typed = JSON.parse(sessionStorage.getItem(key)) ?? {};
      for (const field of [...textFields(form), ...seen]) field.value = typed[field.name] ?? field.value;
    }
  }

  for (const input of document.querySelectorAll("input[data-most-bytes]")) {
    input.addEventListener("change", () => {
      const most = Number(input.dataset.mostBytes);
      const tooLarge = input.files[0]?.size > most;
      input.setCustomValidity(tooLarge ? `This file is over the limit of ${(most / 1e6).toLocaleString("en")} MB.` : "");
      if (tooLarge) input.reportValidity();
    });
  }

  // A data file that would go out at once is asked about before it is sent, not after.
  const atOnce = document.querySelector("input[name=at_once]");
  if (atOnce) {
    const place = atOnce.form.elements.place;
    const ask = () => {
      atOnce.required = "atOnce" in place.selectedOptions[0].dataset;
      atOnce.checked &&= atOnce.required;
      atOnce.closest("label").hidden = !atOnce.required;
    };
    place.addEventListener("change", ask);
    addEventListener("pageshow", ask);
  }
}
