/** The page's files are strings, so that every way of packaging the program carries them. */

const icon = (path: string) =>
  `<svg viewBox="0 0 24 24" aria-hidden="true"><path d="${path}"/></svg>`;

const ICONS = {
  sound: icon(
    "M4 9.5v5h3.5L12 18.5v-13L7.5 9.5zM15.5 9a4.2 4.2 0 0 1 0 6M18.2 6.3a8 8 0 0 1 0 11.4",
  ),
  microphone: icon("M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21"),
  shake: icon("M10.5 5.5l6 1.2-2.4 11.8-6-1.2zM5 8l-2 3.5L4.5 15M19.5 9l1.5 3.5-2 3.5"),
  tap: icon("M12 9.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16z"),
};

export const FAVICON: string = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">
<circle cx="16" cy="16" r="15" fill="#ff9f7e"/>
<path d="M11 12v4M21 12v4" stroke="#201a30" stroke-width="4" stroke-linecap="round"/></svg>`;

export const MARKUP: string = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Virtual Molty</title>
<link rel="icon" href="/sim/icon.svg">
<link rel="stylesheet" href="/sim/page.css">
<script type="module" src="/sim/page.js"></script>
<body>
<header>
  <h1>molty</h1>
  <p id="status" role="status">connecting</p>
</header>
<main>
  <div id="device">
    <div id="screen">
      <svg id="face" viewBox="-100 -100 200 200" role="img" aria-label="Molty's face">
        <radialGradient id="shade" cx=".36" cy=".24" r=".9">
          <stop stop-color="#fff" stop-opacity=".55"/>
          <stop offset=".45" stop-color="#fff" stop-opacity="0"/>
          <stop offset=".55" stop-color="#4a1670" stop-opacity="0"/>
          <stop offset="1" stop-color="#4a1670" stop-opacity=".3"/>
        </radialGradient>
        <g id="stage"><g id="act">
          <g class="ripples"><circle r="62"/><circle r="62"/></g>
          <g id="creature">
            <path id="body"/><use href="#body" fill="url(#shade)"/>
            <g id="features">
              <g id="cheeks">
                <ellipse cx="-34" cy="11" rx="8.5" ry="5"/><ellipse cx="34" cy="11" rx="8.5" ry="5"/>
              </g>
              <path id="eyes"/><path id="glints"/><path id="mouth"/>
            </g>
          </g>
          <g class="thoughts">
            <circle cx="53" cy="-52" r="3"/><circle cx="64" cy="-62" r="4.5"/>
            <circle cx="77" cy="-75" r="6"/>
          </g>
          <g class="snores"><path d="M50-46h7l-7 8h7"/><path d="M64-66h10l-10 11h10"/></g>
          <g class="sparks">
            <path d="M-70-66q1 8 9 9q-8 1-9 9q-1-8-9-9q8-1 9-9"/>
            <path d="M68-72q1 6 7 7q-6 1-7 7q-1-6-7-7q6-1 7-7"/>
            <path d="M77 40q.5 4.5 5 5q-4.5.5-5 5q-.5-4.5-5-5q4.5-.5 5-5"/>
          </g>
        </g></g>
      </svg>
      <div id="reader" hidden><p id="word"></p><progress id="progress"></progress></div>
      <div id="prompt" role="group" aria-labelledby="question" hidden>
        <p id="question"></p><p id="code"></p><div id="choices"></div>
      </div>
    </div>
  </div>
  <p id="hint" aria-live="polite"></p>
  <nav aria-label="Controls">
    <button id="sound" aria-pressed="false">${ICONS.sound}Sound</button>
    <button id="microphone" aria-label="Microphone" aria-pressed="false">${ICONS.microphone}Mic</button>
    <button id="shake">${ICONS.shake}Shake</button>
    <button id="tap">${ICONS.tap}Tap</button>
  </nav>
</main>
<footer><code id="example"></code><span id="link"></span></footer>
</html>
`;
