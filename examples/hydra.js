// New colours for each phrase.   streamseg demo --allow-origin https://hydra.ojack.xyz
// Use Chrome or Firefox. Safari lets an https page open only wss:// sockets: for it, add --tls-cert and
// --tls-key, with a certificate that the Mac trusts, and write wss:// below.
count = 0
window.socket?.close()
socket = new WebSocket("ws://127.0.0.1:8765/events?level=phrase")
socket.onmessage = ({ data }) => {
  const event = JSON.parse(data)
  if (event.event_type === "boundary") count = event.count
}
osc(12, 0.1, 1.5).hue(() => count * 0.38).kaleid(() => 3 + (count % 5)).out()
