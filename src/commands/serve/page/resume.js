// Carries the settings in the address of an earlier server over to the present one.

document.querySelector("form")?.addEventListener("submit", (event) => {
  event.preventDefault();
  const address = new URL(document.querySelector("input")?.value ?? "");
  address.hash = location.hash;
  location.replace(address);
});
