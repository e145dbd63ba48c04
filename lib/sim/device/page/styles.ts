export const STYLES: string = `
@property --mood { syntax: "<color>"; inherits: true; initial-value: #ff9f7e; }

:root {
  color-scheme: light dark;
  --paper: light-dark(#f7f3ee, #121019);
  --ink: light-dark(#2a2438, #efeaf7);
  --faint: light-dark(#6c6479, #9d96ae);
  --card: light-dark(#fffdfb, #221f2e);
  --line: light-dark(#2a24381a, #ffffff17);
  --night: #171424;
  --size: clamp(220px, min(100vw - 56px, 100dvh - 340px), 440px);
}
* { box-sizing: border-box; margin: 0; }
[hidden] { display: none !important; }

body {
  min-height: 100dvh; padding: 20px; overflow-x: hidden;
  display: grid; grid-template: auto 1fr auto / minmax(0, 1fr); gap: 16px;
  font: 15px/1.4 ui-rounded, "SF Pro Rounded", Nunito, system-ui, sans-serif;
  color: var(--ink); text-wrap: balance; transition: --mood .6s;
  background: radial-gradient(circle at 50% 42%,
    color-mix(in srgb, var(--mood) 26%, var(--paper)), var(--paper) calc(var(--size) * 1.2));
}
[data-mood=listening] { --mood: #6cc0ff; }
[data-mood=thinking], [data-mood=working] { --mood: #b99cff; }
[data-mood=speaking] { --mood: #6fe0ac; }
[data-mood=happy] { --mood: #ffd166; }
[data-mood=sleepy] { --mood: #8d9bd6; }
[data-mood=surprised] { --mood: #ff94c2; }
[data-mood=offline] { --mood: #77738a; }

header { display: flex; justify-content: space-between; align-items: center; }
h1 { font-size: 21px; letter-spacing: -.03em; }
#status {
  display: flex; align-items: center; gap: 8px; padding: 5px 13px; font-size: 13px;
  border: 1px solid var(--line); border-radius: 99px; background: var(--card);
}
#status::before { content: ""; width: 8px; height: 8px; border-radius: 50%; background: var(--mood); }

main { display: grid; place-content: center; justify-items: center; gap: 18px; }
#device {
  width: var(--size); height: var(--size); padding: calc(var(--size) * .045); border-radius: 27%;
  background: linear-gradient(160deg, light-dark(#fff, #474258), light-dark(#e4dcd4, #211e2c));
  box-shadow: inset 0 2px 2px #ffffff40, inset 0 -4px 8px #0000001a,
    0 2px 4px #1a103014, 0 28px 44px -22px #1a103073;
}
#screen {
  position: relative; height: 100%; overflow: hidden; border-radius: 24.5%; cursor: pointer;
  container-type: size; color: #f6f2ff; user-select: none; -webkit-tap-highlight-color: transparent;
  background: radial-gradient(circle, color-mix(in srgb, var(--mood) 24%, var(--night)), var(--night) 72%);
  box-shadow: inset 0 0 0 2px #0009;
}

#face { display: block; width: 100%; height: 100%; }
#stage { transition: transform .45s cubic-bezier(.3, 1.2, .5, 1), opacity .2s; }
[data-view=text] #stage { transform: translateY(-46px) scale(.48); }
[data-view=prompt] #stage { transform: translateY(-56px) scale(.4); }
[data-view=prompt].crowded #stage { transform: translateY(-73px) scale(.26); }
#creature { fill: var(--mood); }
#eyes, #mouth { fill: #231a35; stroke: #231a35; stroke-width: 3.2; stroke-linejoin: round; }
#glints { stroke: #fff; stroke-width: 4.4; stroke-linecap: round; }
#cheeks { fill: #ff5c8a; }
.ripples, .thoughts, .snores, .sparks { display: none; fill: var(--mood); }
.ripples, .snores { fill: none; stroke: var(--mood); stroke-width: 2; stroke-linecap: round; }
.ripples * { opacity: .4; transform: scale(1.2); }
.ripples :last-child { opacity: .15; transform: scale(1.4); }
[data-mood=listening] .ripples, [data-mood=thinking] .thoughts, [data-mood=working] .thoughts,
[data-mood=sleepy] .snores, [data-mood=happy] .sparks { display: block; }

#reader {
  position: absolute; inset: 48% 9% 14%;
  display: flex; flex-direction: column; align-items: center;
}
#word { margin: auto 0; font-weight: 800; white-space: pre; letter-spacing: .02em; font-size: 14cqw; }
#word b { color: var(--mood); font-weight: inherit; }
progress { appearance: none; width: 42%; height: 1.2cqw; border: 0; border-radius: 9px; overflow: hidden; background: #ffffff24; }
::-webkit-progress-bar { background: none; }
::-webkit-progress-value { background: var(--mood); transition: width .2s; }
::-moz-progress-bar { background: var(--mood); }

#prompt {
  position: absolute; inset: 36% 8% 8%; display: flex; flex-direction: column; gap: 3.5cqw;
  justify-content: safe center; text-align: center; cursor: default; overflow: hidden auto;
  padding: 4px; scrollbar-width: thin;
}
.crowded #prompt { top: 24%; }
#question {
  flex: none; font-size: 5.8cqw; font-weight: 700; line-height: 1.25; overflow: hidden; overflow-wrap: anywhere;
  display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 3;
}
#code { font-size: 16cqw; font-weight: 800; line-height: 1; letter-spacing: .16em; text-indent: .16em; color: var(--mood); }
#question:empty, #code:empty { display: none; }
#choices { display: flex; flex-wrap: wrap; justify-content: center; gap: 2.4cqw; }
#choices button {
  min-width: 24cqw; padding: 3cqw 4.5cqw; border: 0; border-radius: 99px;
  font-size: 4.8cqw; font-weight: 700; color: #1c1630; background: var(--choice, var(--mood));
}
#choices .dark { color: #fff; box-shadow: inset 0 0 0 1px #fff5; }

#hint {
  height: 2.8em; width: min(100vw - 40px, 400px); align-content: center;
  text-align: center; font-size: 14px; color: var(--faint);
}
button { font: inherit; color: inherit; cursor: pointer; transition: transform .12s, background .2s; }
button:hover { transform: translateY(-2px); }
button:active { transform: scale(.96); }
:focus-visible { outline: 2px solid var(--ink); outline-offset: 2px; }
#choices :focus-visible { outline-color: #fff; }
nav { display: grid; grid-template-columns: repeat(4, 1fr); gap: 8px; width: min(100vw - 40px, 400px); }
nav button {
  display: grid; justify-items: center; gap: 4px; padding: 12px 0 10px; font-size: 12px;
  border: 1px solid var(--line); border-radius: 18px; background: var(--card);
}
nav svg { width: 24px; fill: none; stroke: currentColor; stroke-width: 1.7; stroke-linecap: round; stroke-linejoin: round; }
nav [aria-pressed=true] { color: #1c1630; background: var(--mood); border-color: transparent; }

footer { display: grid; gap: 2px; text-align: center; font-size: 12px; color: var(--faint); overflow-wrap: anywhere; }
code { font-family: ui-monospace, Menlo, Consolas, monospace; user-select: all; }

@media (prefers-reduced-motion: no-preference) {
  .ripples * { animation: ripple 2s ease-out infinite; }
  .ripples :last-child { animation-delay: -1s; }
  .thoughts *, .snores *, .sparks * { animation: glimmer 1.8s ease-in-out infinite; }
  :is(.thoughts, .snores, .sparks) :nth-child(2) { animation-delay: -1.5s; }
  :is(.thoughts, .sparks) :nth-child(3) { animation-delay: -1.2s; }
  .wanted { animation: beckon 1.6s ease-out infinite; }
}
@keyframes ripple { from { opacity: .8; transform: scale(.9); } to { opacity: 0; transform: scale(1.5); } }
@keyframes glimmer { 50% { opacity: .25; transform: translateY(-2px); } }
@keyframes beckon { from { box-shadow: 0 0 0 0 var(--mood); } to { box-shadow: 0 0 0 9px transparent; } }
`;
