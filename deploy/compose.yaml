# docker compose -f deploy/compose.yaml up --build --detach
name: waypost
services:
  waypost:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # Loopback only: the port carries plain HTTP. For other machines, put an HTTPS proxy in front and name it below.
    ports:
      - 127.0.0.1:8787:8787
    environment:
      WAYPOST_PUBLIC_ORIGIN: http://127.0.0.1:8787
    volumes:
      - data:/data
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
volumes:
  data:
