apiVersion: v2
name: proxium
description: A gateway that cuts what coding agents cost, and shows the saving net
type: application
version: 0.3.0
appVersion: "0.3.0"
