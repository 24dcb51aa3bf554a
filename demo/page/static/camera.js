// Pictures from the camera.
import { isRepeat } from "./controls.js";
import { make, on, say } from "./dom.js";
import { targetOf, upload } from "./files.js";

on("click", "[data-camera]", async (button, event) => {
  if (isRepeat(button, event)) return;
  const target = targetOf(button);
  let stream;
  try {
    stream = await navigator.mediaDevices.getUserMedia({ video: true });
  } catch {
    return say("camera", "No camera was found, or the browser was not allowed to use it.");
  }
  const dialog = make("dialog", {
    className: "camera",
    ariaLabel: "Camera",
    innerHTML: `<video autoplay muted playsinline></video>
      <div class="row centred"><button class="primary" disabled>Take a picture</button><button data-close>Done</button></div>`,
    onclose: () => (stream.getTracks().forEach((track) => track.stop()), dialog.remove()),
  });
  const [video, take] = dialog.querySelectorAll("video, button");
  Object.assign(video, { srcObject: stream, onplaying: () => ((take.disabled = false), take.focus()) });
  take.onclick = () => {
    const canvas = Object.assign(document.createElement("canvas"), { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
    canvas.toBlob((picture) => upload(target, [[`camera ${new Date().toLocaleTimeString()}.png`, picture]]));
  };
  dialog.showModal();
});
