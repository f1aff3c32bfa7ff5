// <file-field>: a field for one file, with a button that takes the file away again.
customElements.define("file-field", class extends HTMLElement {
  connectedCallback() {
    const [input, button] = this.querySelectorAll("input, button");
    input.onchange = () => (button.hidden = !input.value);
    // Also before choosing, since a browser keeps its stale copy of a file that is chosen twice.
    input.onclick = button.onclick = () => {
      input.value = "";
      input.onchange();
    };
  }
});
