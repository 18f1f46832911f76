FROM python:3.13-alpine
ARG VERSION=1.6.0
ENV VERSION=$VERSION
COPY server.py /
USER 65534
EXPOSE 8080
CMD ["python", "/server.py"]
