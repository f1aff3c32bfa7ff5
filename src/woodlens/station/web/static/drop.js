// <file-drop>: files dropped, chosen or captured from the camera. Its `receive` is called with them.
import { guarded } from "./common.js";

customElements.define("file-drop", class extends HTMLElement {
  connectedCallback() {
    const [chooser, nativeCamera] = this.querySelectorAll("input");
    for (const input of [chooser, nativeCamera]) {
      input.onchange = () => {
        this.#take([...input.files]);
        input.value = "";
      };
    }
    this.querySelector("[data-choose]").onclick = () => chooser.click();
    // Browsers give a live camera only to localhost and HTTPS. Elsewhere a tablet's own camera app does it.
    this.querySelector("[data-camera]").onclick = guarded(() => (navigator.mediaDevices ? this.#toggleCamera() : nativeCamera.click()));
    this.querySelector("[data-capture]").onclick = guarded(() => this.#capture());
    this.closest("form").onsubmit = (event) => event.preventDefault();

    // On the whole page, since a file dropped beside the target would replace the page.
    document.ondragover = (event) => {
      event.preventDefault();
      this.classList.add("over");
    };
    document.ondragleave = () => this.classList.remove("over");
    document.ondrop = (event) => {
      this.classList.remove("over");
      if (event.target.type === "file") return;
      event.preventDefault();
      this.#take([...event.dataTransfer.files]);
    };
  }

  #take(files) {
    if (!files.length || !this.closest("form").reportValidity()) return;
    guarded(() => this.receive(files))();
  }

  async #toggleCamera() {
    const video = this.querySelector("video");
    if (video.srcObject) {
      video.srcObject.getTracks().forEach((track) => track.stop());
      video.srcObject = null;
    } else {
      const wanted = { facingMode: "environment", width: { ideal: 4096 }, height: { ideal: 2160 }, resizeMode: "none" };
      video.srcObject = await navigator.mediaDevices.getUserMedia({ video: wanted }).catch((error) => {
        throw new Error(`The camera cannot be used: ${error.message}.`);
      });
      await video.play();
    }
    const isOn = Boolean(video.srcObject);
    video.hidden = this.querySelector("[data-capture]").hidden = !isOn;
    this.querySelector("[data-choose]").hidden = this.querySelector("p").hidden = isOn;
    this.querySelector("[data-camera]").textContent = isOn ? "Close the camera" : "Use the camera";
  }

  async #capture() {
    const video = this.querySelector("video");
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
    canvas.getContext("2d").drawImage(video, 0, 0);
    const picture = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.95 });
    this.#take([new File([picture], "camera.jpg", { type: picture.type })]);
  }
});
