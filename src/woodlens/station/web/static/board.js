import { correct } from "./correct.js";
import "./viewer.js";

const button = document.querySelector("#correct");
if (button) button.onclick = () => correct({ numbers: [Number(button.value)] });
